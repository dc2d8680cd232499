//! How flags spell the values of other layers, which know nothing of the command line.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::base::subst::Syntax;
use crate::commands::diff::format::Format;
use crate::engines::flux::sops::Policy;
use crate::render::Order;

/// A variant that is not listed cannot be given.
macro_rules! value_names {
    ($($type:ident { $($variant:ident $name:literal $help:literal,)+ })+) => {
        $(impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                let all = [$((Self::$variant, $name, $help)),+];
                all.into_iter().find(|(variant, ..)| variant == self).map(|(_, name, help)| PossibleValue::new(name).help(help))
            }
        })+
    };
}

value_names! {
    Syntax {
        Both "both" "`${VAR}`, and `$<VAR>` where the variable is set or has a default",
        Flux "flux" "Only `${VAR}`, as a cluster does",
        Angle "angle" "Only `$<VAR>`; `${...}` and `$$` are text",
    }
    Order {
        Apply "apply" "For `kubectl apply`: Namespaces and CRDs, then units by dependency; identical objects once",
        Source "source" "As Flux builds: units as given, objects as gathered, nothing merged",
    }
    Policy {
        Decrypt "decrypt" "Decrypt it as Flux does, with your own keys",
        Mask "mask" "Replace each encrypted value with `**SOPS**`, as `flux build` does",
        Keep "keep" "Print it encrypted",
        Skip "skip" "Leave it out",
    }
    Format {
        Text "text" "By unit, object and field",
        Unified "unified" "Each object's YAML, as `diff -u` prints",
        Markdown "markdown" "A pull-request comment",
        Patch "patch" "A JSON patch for each changed object, as a list for `_patches`",
        Json "json" "An array with an entry for each object",
    }
}
