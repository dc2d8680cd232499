//! `invalid-image`

use super::leftover_placeholder::has_placeholder;
use crate::commands::check::Rule;
use crate::commands::check::subject::{Subject, stands_in};
use crate::data::kube::{images, pods};

pub fn check(subject: &Subject) {
    let containers = pods::spec(subject.manifest).into_iter().flat_map(pods::containers);
    for image in containers.filter_map(|container| container.get("image")) {
        // OpenShift fills in a blank image, and the other cases have rules of their own.
        let Some(text) = image.as_str().filter(|text| !text.trim().is_empty()) else { continue };
        if stands_in(text) || has_placeholder(text) {
            continue;
        }
        let Some(fault) = images::fault_in(text) else { continue };
        let help = if text.contains("e+") {
            "the tag was read as a number; put it in quotes"
        } else {
            "write it as `REGISTRY/NAME:TAG@sha256:DIGEST`, with the name in lower case"
        };
        let message = format!("no kubelet can pull the image {}: {fault}", subject.quote(image));
        subject.report_on(image, Rule::InvalidImage.error(image.span, message).with_help(help));
    }
}
