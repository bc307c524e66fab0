//! Character references: all numeric ones, and the named ones that pages really use.

use std::borrow::Cow;

use crate::host::encoding::windows_1252;

/// Runs of names, each with the code point of its first.
const RUNS: [(u32, &str); 3] = [
    (
        0xa0,
        "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute \
         micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring \
         AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml \
         times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil \
         egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash \
         ugrave uacute ucirc uuml yacute thorn yuml",
    ),
    (
        0x391,
        "Alpha Beta Gamma Delta Epsilon Zeta Eta Theta Iota Kappa Lambda Mu Nu Xi Omicron Pi Rho - Sigma Tau Upsilon \
         Phi Chi Psi Omega",
    ),
    (
        0x3b1,
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigmaf sigma tau \
         upsilon phi chi psi omega",
    ),
];

/// Each is a character and then its name.
const OTHERS: &str = "&amp <lt >gt \"quot 'apos ’rsquo ‘lsquo ”rdquo “ldquo —mdash –ndash …hellip •bull ™trade €euro \
    ‚sbquo „bdquo ‹lsaquo ›rsaquo †dagger ‡Dagger ‰permil ′prime ″Prime ←larr ↑uarr →rarr ↓darr ↔harr ⇐lArr ⇒rArr \
    ⇔hArr ↵crarr −minus ≤le ≥ge ≠ne ≈asymp ≡equiv ∞infin ∑sum ∏prod √radic ∫int ∂part ∀forall ∃exist ∅empty ∈isin \
    ∉notin ∩cap ∪cup ⊂sub ⊃sup ∧and ∨or ⋅sdot ⟨lang ⟩rang ✓check ✗cross ♥hearts ŒOElig œoelig ŠScaron šscaron ŸYuml \
    \u{2002}ensp \u{2003}emsp \u{2009}thinsp \u{200b}ZeroWidthSpace \u{200c}zwnj \u{200d}zwj \u{200e}lrm \u{200f}rlm \
    {lbrace }rbrace {lcub }rcub [lbrack ]rbrack [lsqb ]rsqb (lpar )rpar |vert \\bsol /sol `grave *ast #num $dollar \
    %percnt +plus =equals :colon ;semi ,comma .period !excl ?quest @commat _lowbar ‐hyphen \tTab \nNewLine";

const LONGEST_NAME: usize = 16;

pub fn decode(text: &str) -> Cow<'_, str> {
    let Some((start, rest)) = text.split_once('&') else { return text.into() };
    let mut decoded = start.to_owned();
    for piece in rest.split('&') {
        let (character, after) = reference(piece).unwrap_or(('&', piece));
        decoded.push(character);
        decoded.push_str(after);
    }
    decoded.into()
}

/// Takes what follows an ampersand, and returns the character and what follows that.
fn reference(text: &str) -> Option<(char, &str)> {
    let (radix, rest) = match text.as_bytes() {
        [b'#', b'x' | b'X', ..] => (Some(16), &text[2..]),
        [b'#', ..] => (Some(10), &text[1..]),
        _ => (None, text),
    };
    let length = rest.chars().take(LONGEST_NAME).take_while(|it| it.is_digit(radix.unwrap_or(36))).count();
    let (name, after) = Some(rest.split_at(length)).filter(|_| length > 0)?;
    let character = match radix.map(|radix| u32::from_str_radix(name, radix)) {
        Some(Ok(code @ 1..=0xff)) => windows_1252(code as u8),
        Some(code) => code.ok().filter(|&code| code > 0).and_then(char::from_u32).unwrap_or('\u{fffd}'),
        // Old pages leave the semicolon out, but `&copy=1` is part of a URL.
        None if after.starts_with(';') => named(name)?,
        None => {
            named(name).filter(|&it| !after.starts_with('=') && (it > '\u{9f}' && it < 'Ā' || "&<>\"".contains(it)))?
        }
    };
    Some((character, after.strip_prefix(';').unwrap_or(after)))
}

fn named(name: &str) -> Option<char> {
    let other = |entry: &str| entry.strip_suffix(name)?.parse().ok();
    let in_run =
        |(first, names): &(u32, &str)| char::from_u32(first + names.split(' ').position(|it| it == name)? as u32);
    OTHERS.split(' ').find_map(other).or_else(|| RUNS.iter().find_map(in_run))
}
