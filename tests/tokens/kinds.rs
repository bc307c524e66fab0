//! Samples of what a conversation may hold, from plain prose to noise. They are the same on every run.

use std::ops::RangeInclusive;

/// Every kind by name, with about `bytes` bytes of it.
pub fn all(bytes: usize) -> Vec<(&'static str, String)> {
    let fill = |next: &dyn Fn(&mut Dice) -> String| {
        let (mut dice, mut text) = (Dice(bytes as u64), String::new());
        while text.len() < bytes {
            text += &next(&mut dice);
        }
        text
    };
    let written = WRITTEN.iter().map(|&(name, sample)| (name, fill(&|_| format!("{sample}\n"))));
    let shaped = SHAPES.iter().map(|&(name, shape)| (name, fill(&|dice| dice.fill_in(shape))));
    let drawn = ALPHABETS.iter().map(|&(name, alphabet)| (name, fill(&|dice| dice.draw(alphabet, 16))));
    let ranged = RANGES.iter().map(|(name, range)| (*name, fill(&|dice| dice.character(range).to_string())));
    written.chain(shaped).chain(drawn).chain(ranged).collect()
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn character(&mut self, range: &RangeInclusive<char>) -> char {
        range.clone().nth(self.below(range.clone().count())).unwrap()
    }

    fn draw(&mut self, alphabet: &str, length: usize) -> String {
        let alphabet: Vec<_> = alphabet.chars().collect();
        (0..length).map(|_| alphabet[self.below(alphabet.len())]).collect()
    }

    fn word(&mut self) -> String {
        (0..=self.below(4)).map(|_| self.draw("bdfghklmnprstvz", 1) + &self.draw("aeiou", 1)).collect()
    }

    /// Replaces each circled letter of a shape with something random.
    fn fill_in(&mut self, shape: &str) -> String {
        let fill = |mark| match mark {
            'ⓦ' => self.word(),
            'Ⓦ' => self.word().to_uppercase(),
            'ⓛ' => self.draw(LOWER, 1),
            'ⓓ' => self.draw("0123456789", 1),
            'ⓝ' => self.below(1_000).to_string(),
            'ⓗ' => self.draw(HEX, 4),
            'Ⓗ' => self.draw(HEX, 2).to_uppercase(),
            'ⓑ' => self.draw(BASE64, 43),
            'ⓕ' => self.character(&('🇦'..='🇿')).to_string(),
            'ⓜ' => self.character(&('\u{300}'..='\u{36f}')).to_string(),
            other => other.to_string(),
        };
        shape.chars().map(fill).collect()
    }
}

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const HEX: &str = "0123456789abcdef";
const BASE64: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const WRITTEN: &[(&str, &str)] = &[
    (
        "English",
        "The build failed again this morning, and nobody could say why. I read through the logs, compared them \
         with last week's, and noticed that the cache had been cleared halfway through. If we don't want that to \
         happen again, the cleanup job should wait until every worker has finished.",
    ),
    ("German", "Die Überprüfung der Zugriffsberechtigungen ist fehlgeschlagen, weil die Datei gelöscht wurde."),
    ("French", "L'équipe n'a pas pu déployer la dernière version, car le répertoire était déjà verrouillé."),
    ("Finnish", "Käyttöoikeuksien tarkistaminen epäonnistui, koska tiedostojärjestelmä oli kirjoitussuojattu."),
    ("Welsh", "Ni lwyddwyd i agor y ffeil oherwydd bod rhywun arall wrthi'n ei golygu ar hyn o bryd."),
    ("Vietnamese", "Không thể mở tệp vì một người khác đang chỉnh sửa nó. Vui lòng thử lại sau ít phút."),
    ("Turkish", "Değişiklikleriniz kaydedilemedi, çünkü dosya başka bir kullanıcı tarafından açılmış."),
    ("Polish", "Nie udało się zapisać zmian, ponieważ ścieżka źródłowa zawiera niedozwolone znaki."),
    ("Swahili", "Hatukuweza kuhifadhi mabadiliko yako kwa sababu faili linatumiwa na mtu mwingine."),
    ("Zulu", "Asikwazanga ukulondoloza izinguquko zakho ngoba ifayela lisetshenziswa omunye umuntu."),
    ("pinyin", "wo men mei you zhao dao zhe ge wenjian, qǐng shāohòu zài shì yí cì, xiexie ni de bangzhu."),
    ("Russian", "Не удалось сохранить изменения, потому что файл открыт другим пользователем."),
    ("Kazakh", "Өзгерістерді сақтау мүмкін болмады, себебі файлды басқа пайдаланушы ашқан."),
    ("Greek", "Δεν ήταν δυνατή η αποθήκευση των αλλαγών, επειδή το αρχείο είναι ανοιχτό."),
    ("Arabic", "تعذّر حفظ التغييرات لأن الملف مفتوح لدى مستخدم آخر، حاول بعد ١٥ دقيقة."),
    ("Hebrew", "לא ניתן לשמור את השינויים, כי הקובץ פתוח אצל משתמש אחר. שָׁלוֹם."),
    ("Hindi", "बदलाव सहेजे नहीं जा सके, क्योंकि फ़ाइल किसी और ने खोल रखी है।"),
    ("Tamil", "கோப்பு வேறொருவரால் திறக்கப்பட்டுள்ளதால் மாற்றங்களைச் சேமிக்க முடியவில்லை."),
    ("Thai", "ไม่สามารถบันทึกการเปลี่ยนแปลงได้ เนื่องจากมีผู้ใช้อื่นเปิดไฟล์อยู่"),
    ("Georgian", "ცვლილებების შენახვა ვერ მოხერხდა, რადგან ფაილი უკვე გახსნილია."),
    ("Amharic", "ፋይሉ በሌላ ተጠቃሚ ስለተከፈተ ለውጦቹን ማስቀመጥ አልተቻለም።"),
    ("Chinese", "无法保存更改，因为文件已被其他用户打开。请稍后再试，或者联系管理员。"),
    ("Japanese", "ファイルが別のユーザーによって開かれているため、変更を保存できませんでした。"),
    ("Korean", "다른 사용자가 파일을 열고 있어서 변경 내용을 저장하지 못했습니다."),
    ("joined emoji", "👩‍👩‍👧‍👦 🧑🏽‍💻🏳️‍🌈 ❤️‍🔥 1️⃣ 👍🏿✅"),
    (
        "TypeScript",
        "export async function loadSettings(path: string): Promise<Settings | undefined> {\n\
         \tconst text = await readFile(path, \"utf8\");\n\tif (text.length === 0) {\n\t\treturn undefined;\n\t}\n\n\
         \t// Later entries replace earlier ones.\n\treturn { ...defaults, ...JSON.parse(text) };\n}\n",
    ),
    (
        "Rust",
        "/// Returns the names in the order they were added.\npub fn names(&self) -> Result<Vec<String>, Error> {\n    \
         let mut names = Vec::new();\n    for entry in self.entries.iter().filter(|entry| entry.is_visible) {\n        \
         names.push(entry.name()?.to_string());\n    }\n    Ok(names)\n}\n",
    ),
    (
        "Python",
        "def total_by_user(rows, limit=None):\n    \"\"\"Add up the amounts for each user.\"\"\"\n    totals = {}\n    \
         for row in rows[:limit]:\n        totals[row.user] = totals.get(row.user, 0) + row.amount\n    \
         return totals\n",
    ),
];

const SHAPES: &[(&str, &str)] = &[
    ("nonsense words", "ⓦ ⓦⓦ ⓦ, "),
    ("nonsense names", "Ⓦ_Ⓦ ⓦXⓦ ⓦ-ⓦ\n"),
    ("single letters", "ⓛ ⓛ,ⓛ\n"),
    ("UUIDs", "ⓗⓗ-ⓗ-ⓗ-ⓗ-ⓗⓗⓗ\n"),
    ("hashes", "ⓗⓗⓗⓗⓗⓗⓗⓗⓗⓗ  ⓦ.ⓛ\n"),
    ("hex dump", "0000ⓗ: Ⓗ Ⓗ Ⓗ Ⓗ Ⓗ Ⓗ Ⓗ Ⓗ  |.ⓛ..ⓛⓛ.ⓓ|\n"),
    ("floats", "-ⓓ.ⓝⓝⓝe-ⓓ, 0.ⓝⓝ "),
    ("CSV", "ⓝ,ⓦ,\"ⓦ, ⓦ\",,20ⓓⓓ-0ⓓ-1ⓓ,ⓝ.ⓓ\r\n"),
    ("columns", "ⓝ\tⓦ\t\tⓓ      ⓝ  ⓓ \n"),
    ("minified JavaScript", "function ⓛ(ⓛ,ⓛ){return!ⓛ||ⓛ.ⓛⓛ?.[ⓝ]??(ⓛ=>void 0!==ⓛ&&ⓛ(`${ⓛ}`))};"),
    ("JSON", r#"{"id":ⓝ,"ⓦ":["ⓦ",null,{"ⓛ":true}],"at":"ⓓⓓ:ⓓⓓZ"},"#),
    ("escaped JSON", r#"{\"ⓦ\":\"{\\\"ⓛ\\\":\\\"\uⓗ\\n\\tⓦ\\\"}\"}\n"#),
    ("URLs", "https://ⓦ.example/ⓦ/%Ⓗ%Ⓗ%Ⓗ?ⓛ=ⓦ%20ⓦ&ⓛⓛ=ⓗ#ⓦ\n"),
    ("paths", "/usr/ⓦ/ⓦ.d/\nC:\\Ⓦ\\ⓦ~ⓓ\n"),
    ("regular expressions", r"^(?:[ⓛ-ⓛ\d_]{ⓓ,}|\bⓦ\s*?)(?<!\\)\.(?=[^\]]+)$|"),
    ("lock file", "\"node_modules/ⓦ\": {\n  \"version\": \"ⓓ.ⓝ.ⓓ\",\n  \"integrity\": \"sha512-ⓑⓑ==\"\n},\n"),
    ("stack trace", "    at async Object.ⓦ [as ⓦ] (file:///srv/ⓦ/ⓦ.mjs:ⓝ:ⓓ)\n"),
    ("diff", "@@ -ⓝ,ⓓ +ⓝ,ⓓ @@\n-\tlet ⓦ = ⓝ;\n+\tlet ⓦ = ⓦ();\n \n"),
    ("LaTeX", r"\sum_{ⓛ=ⓓ}^{\infty}\frac{\partial^ⓓ ⓛ}{\sqrt[ⓓ]{\alpha_ⓛ}}\,\mathrm{d}ⓛ \\ "),
    ("SVG path", "Mⓝ.ⓓ ⓝc-.ⓓ.ⓝ-ⓓ.ⓓ 0 ⓓ-.ⓓlⓓ.ⓓ-ⓓh-ⓝvⓓz"),
    ("HTML", "<li class=\"ⓦ\"><a href='/ⓦ'>&#ⓝ;&nbsp;ⓦ</a></li>\n"),
    ("ANSI escapes", "\x1b[38;5;ⓝm\x1b[1mⓦ\x1b[0m\x1b[ⓓA\x1b[2K\r"),
    ("flags", "ⓕⓕ "),
    ("combining marks", "ⓛⓜⓜⓜⓛⓜ "),
];

const ALPHABETS: &[(&str, &str)] = &[
    ("base64", BASE64),
    ("base32", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"),
    ("hex", HEX),
    ("digits", "0123456789"),
    ("lower-case letters", LOWER),
    ("short random words", "abcdefghijklmnopqrstuvwxyz       "),
    ("mixed letters", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"),
    ("DNA", "ACGT"),
    ("lower-case DNA", "acgt"),
    ("protein", "ACDEFGHIKLMNPQRSTVWY"),
    ("punctuation", r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##),
    ("brackets", "()[]{}"),
    ("blanks", " \t"),
    ("white space", " \t\r\n"),
    ("unusual blanks", " \u{a0}\u{2003}\u{200b}\u{2028}\u{3000}\u{feff}"),
    ("numbers in other scripts", "  ²½⁰①❿٣३"),
    ("one letter", "w"),
];

const RANGES: &[(&str, RangeInclusive<char>)] = &[
    ("control characters", '\0'..='\x1f'),
    ("printable ASCII", ' '..='~'),
    ("upper-case letters", 'A'..='Z'),
    ("accented letters", 'À'..='ɏ'),
    ("random Cyrillic", 'А'..='я'),
    ("mathematical symbols", '∀'..='⋿'),
    ("box drawing", '─'..='▟'),
    ("braille", '\u{2800}'..='⣿'),
    ("random CJK", '一'..='\u{9fff}'),
    ("rare CJK", '\u{20000}'..='\u{2a6df}'),
    ("random Hangul", '가'..='힣'),
    ("private use", '\u{e000}'..='\u{f8ff}'),
    ("emoji", '🌀'..='🙏'),
];
