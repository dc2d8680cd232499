//! Spelling suggestions.

/// The candidate that `name` is most likely a slip for, if any is near enough.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 300;
    if name.len() > LONGEST_COMPARED {
        return None;
    }
    let allowed = (name.len() / 3).clamp(1, 4);
    let lower = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed && *distance < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}

pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(name, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_slips_but_not_strangers() {
        assert_eq!(closest("scirpt", ["env", "script"]), Some("script"));
        assert_eq!(closest("job_name", ["JOB_NAME"]), Some("JOB_NAME"));
        assert_eq!(closest("volumes", ["env", "script"]), None);
    }
}
