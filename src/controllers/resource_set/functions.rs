//! The template functions of a ResourceSet: slim-sprig's repeatable ones, and a few of the operator's own.

use crate::engines::template::Value;
use crate::engines::template::functions::{Call, Function, HELM, Outcome, Table, exactly, from_any_json, yaml_text};

/// `ago` and `randInt` are here although slim-sprig has them: no two runs would agree on what they give.
const ONLY_IN_CHARTS: &str = "
    include tpl required lookup toYamlPretty fromYaml fromYamlArray fromJsonArray toToml mustToToml fromToml
    now date dateInZone date_in_zone htmlDate htmlDateInZone dateModify date_modify ago getHostByName
    randAlphaNum randAlpha randNumeric randAscii randBytes randInt shuffle uuidv4
    bcrypt htpasswd derivePassword encryptAES decryptAES sha512sum genPrivateKey genCA genCAWithKey genSelfSignedCert
    genSelfSignedCertWithKey genSignedCert genSignedCertWithKey buildCustomCert
    semver semverCompare merge mustMerge mergeOverwrite mustMergeOverwrite deepCopy mustDeepCopy
    addf add1f subf mulf divf untitle swapcase initials camelcase snakecase kebabcase abbrev abbrevboth wrap wrapWith nospace";

const OWN: &[Function] = &[
    exactly(0, "inputs", |call| Ok(call.provided().clone())),
    exactly(1, "fromJson", from_any_json),
    exactly(1, "slugify", |call| Ok(slug(&call.string(0)?).into())),
    exactly(1, "toYaml mustToYaml", to_yaml),
];

pub fn table() -> Table {
    Table::new(HELM.iter().copied().chain([OWN])).without(ONLY_IN_CHARTS)
}

/// Unlike Helm's `toYaml`, this keeps the final newline.
fn to_yaml(call: &Call) -> Outcome {
    Ok(Value::from(yaml_text(call, &call.arguments[0])? + "\n"))
}

/// A slug as gosimple/slug makes it for English, cut at a word to the length of a label's value.
fn slug(text: &str) -> String {
    const LONGEST: usize = 63;
    let spelt = text.replace('&', "and").replace('@', "at").replace(['"', '\'', '’'], "");
    let ascii = deunicode::deunicode_with_tofu(&spelt, "").to_ascii_lowercase();
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-");
    let whole = joined.trim_matches(['-', '_']);
    if whole.len() <= LONGEST {
        return whole.into();
    }
    whole[..whole[..=LONGEST].rfind('-').unwrap_or(LONGEST)].into()
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn a_slug_is_lower_case_ascii_cut_at_a_word() {
        assert_eq!(slug(" Feat/Crème & Tom's_fix #12 "), "feat-creme-and-toms_fix-12");
        assert_eq!(slug(&"word ".repeat(20)), "word-".repeat(12).trim_end_matches('-'));
        assert_eq!(slug(&"x".repeat(70)), "x".repeat(63));
    }
}
