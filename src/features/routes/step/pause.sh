chalin_part=;
chalin_pause() {
  set -- "$1" "$?" {folder}/"$1";
  if [ "$chalin_part" != "$1" ] && printf "" >| "$3"; then
    chalin_part=$1;
    while [ -e "$3" ]; do command -p sleep 0.01 || break; done;
  fi;
  return "$2";
};
