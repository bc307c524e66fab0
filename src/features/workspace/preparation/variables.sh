# Has the exported variables that name the user's checkout name this worktree.
eval "$(awk '
function moved(rest,    done, at, from, step) {
  while (rest != "") {
    step = 0
    for (at = 1; at < ARGC && !step; at += 2) {
      from = ARGV[at]
      if (substr(rest, 1, length(from)) != from || substr(rest, length(from) + 1, 1) ~ /[[:alnum:]_.-]/) continue
      if (done ~ /[[:alnum:]_.]$/ && done !~ /(^| )-[A-Za-z]$/) continue
      done = done ARGV[at + 1]
      step = length(from)
    }
    if (!step) done = done substr(rest, 1, ++step)
    rest = substr(rest, step + 1)
  }
  return done
}
BEGIN {
  for (name in ENVIRON) {
    if (name !~ /^[A-Za-z][A-Za-z0-9_]*$/ || name ~ /^(HOME|PWD|OLDPWD|TMPDIR|XDG_.*)$/) continue
    names = 0
    for (at = 3; at < ARGC; at += 2) names += index(ENVIRON[name], ARGV[at])
    if (!names) continue
    count = split(moved(ENVIRON[name]), parts, "\047")
    printf "export %s=\047%s", name, parts[1]
    for (at = 2; at <= count; at++) printf "\047\"\047\"\047%s", parts[at]
    print "\047"
  }
}' @moves@)" || return
# Cargo tells fresh output by time alone, so a folder that trees share would hold another tree's code.
case "${CARGO_TARGET_DIR:-${CARGO_BUILD_TARGET_DIR:-@shared@}}" in
  @worktree@/*) ;;
  /* | ..*) export CARGO_TARGET_DIR=@builds@ CARGO_BUILD_BUILD_DIR=@builds@ ;;
esac
[ -z "${CARGO_BUILD_BUILD_DIR:-}" ] || export CARGO_BUILD_BUILD_DIR=@builds@
# Outside a venv, pip would change the Python that the user's own tree runs on.
case "${CONDA_PREFIX:-}" in
  @worktree@/*) ;;
  *) export PIP_REQUIRE_VIRTUALENV=1 ;;
esac
