//! How marks pass through each function. A function that is not named here gives a result that is marked as a whole.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::placeholders::Placeholders;
use super::values::{add_to_digest, marks_in, rewrite};
use super::{Form, Mark, Recipe, Source, nodes, sources_of};
use crate::engines::template::budget::{Budget, STEP};
use crate::engines::template::functions::{Call, Outcome};
use crate::engines::template::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    /// The function moves values between lists and maps, or only tests them. It is given the values with their marks.
    Moves,
    /// As `Moves`, but a scalar that a marked key or text has chosen is marked too.
    Selects,
    /// The first argument is the message of an error, so its secret parts are masked before the function gets it.
    Reports,
    /// The result holds the text of its arguments, perhaps escaped or indented.
    Embeds,
    /// As `Embeds`, but the function changes that text, so it becomes part of a generated value's recipe.
    Edits,
    /// The result is a list of the texts in the argument.
    Sorts,
    /// The result is YAML or JSON.
    Encodes,
    /// The argument is YAML or JSON.
    Decodes,
    /// Any part of the result may depend on any argument.
    Computes,
}

fn flow_of(function: &str) -> Flow {
    match function {
        "dict" | "set" | "unset" | "hasKey" | "dig" | "keys" | "values" | "pluck" | "pick" | "omit" | "deepCopy"
        | "mustDeepCopy" | "merge" | "mustMerge" | "mergeOverwrite" | "mustMergeOverwrite" | "list" | "tuple"
        | "slice" | "mustSlice" | "first" | "mustFirst" | "last" | "mustLast" | "rest" | "mustRest" | "initial"
        | "mustInitial" | "reverse" | "mustReverse" | "append" | "push" | "mustAppend" | "mustPush" | "prepend"
        | "mustPrepend" | "concat" | "compact" | "mustCompact" | "has" | "mustHas" | "uniq" | "mustUniq"
        | "without" | "mustWithout" | "chunk" | "mustChunk" | "not" | "empty" | "eq" | "ne" | "lt" | "le" | "gt"
        | "ge" | "deepEqual" | "all" | "any" | "coalesce" | "default" | "ternary" | "kindOf" | "kindIs" | "typeOf"
        | "typeIs" | "typeIsLike" | "lookup" => Flow::Moves,
        "index" | "get" | "len" => Flow::Selects,
        "fail" | "required" => Flow::Reports,
        "print" | "println" | "printf" | "toString" | "toStrings" | "cat" | "quote" | "squote" | "join" | "indent"
        | "nindent" | "trim" | "repeat" | "toToml" | "mustToToml" => Flow::Embeds,
        "upper"
        | "lower"
        | "title"
        | "untitle"
        | "trimAll"
        | "trimall"
        | "trimPrefix"
        | "trimSuffix"
        | "trunc"
        | "substr"
        | "replace"
        | "splitList"
        | "split"
        | "splitn"
        | "regexSplit"
        | "mustRegexSplit"
        | "regexReplaceAll"
        | "mustRegexReplaceAll"
        | "regexReplaceAllLiteral"
        | "mustRegexReplaceAllLiteral"
        | "html"
        | "js" => Flow::Edits,
        "sortAlpha" => Flow::Sorts,
        "toYaml" | "mustToYaml" | "toYamlPretty" | "toJson" | "mustToJson" | "toPrettyJson" | "mustToPrettyJson"
        | "toRawJson" | "mustToRawJson" => Flow::Encodes,
        "fromYaml" | "fromYamlArray" | "fromJson" | "mustFromJson" | "fromJsonArray" => Flow::Decodes,
        _ => Flow::Computes,
    }
}

type Body<'a> = &'a dyn Fn(&Call) -> Outcome;

/// Calls `body`, which is the function of this name, and gives its result the marks of its arguments.
#[inline(never)]
pub(in crate::engines::template) fn call(name: &str, body: Body, call: &Call) -> Outcome {
    let function = MarkedCall { name, body, call };
    if !call.arguments.iter().any(Value::may_hold_marks) {
        return function.without_marks();
    }
    match flow_of(name) {
        Flow::Moves => body(call),
        Flow::Selects => function.select(),
        Flow::Reports => function.report(),
        flow => match marks_in(call.arguments, call.budget())? {
            marks if marks.is_empty() => function.without_marks(),
            marks => function.with_marks(flow, &marks),
        },
    }
}

struct MarkedCall<'a, 'run> {
    name: &'a str,
    body: Body<'a>,
    call: &'a Call<'a, 'run>,
}

impl MarkedCall<'_, '_> {
    fn budget(&self) -> &Budget {
        self.call.budget()
    }

    fn apply_to(&self, arguments: &[Value]) -> Outcome {
        (self.body)(&Call { arguments, context: self.call.context })
    }

    /// Also returns the draw that the function made, if it used randomness or the clock.
    fn apply_and_watch(&self, arguments: &[Value]) -> Result<(Value, Option<Source>), String> {
        let number = self.call.context.draws.get();
        let result = self.apply_to(arguments)?;
        let has_drawn = self.call.context.draws.get() != number;
        Ok((result, has_drawn.then(|| Source::Draw { number, function: self.name.into() })))
    }

    fn without_marks(&self) -> Outcome {
        match self.apply_and_watch(self.call.arguments)? {
            (result, None) => Ok(result),
            (result, Some(draw)) => self.mark_whole(&result, vec![draw]),
        }
    }

    fn select(&self) -> Outcome {
        let result = (self.body)(self.call)?;
        let own_marks = |value: &'_ Value| value.marks().iter().map(|(_, mark)| mark.clone()).collect::<Vec<_>>();
        let mut marks: Vec<_> = self.call.arguments.iter().flat_map(own_marks).collect();
        if marks.is_empty() || result.is_collection() {
            return Ok(result);
        }
        marks.extend(own_marks(&result));
        // The container stays out of the recipe, since it may be all values, or hold itself.
        let scalars = self.call.arguments.iter().filter(|argument| !argument.is_collection());
        let chosen = result.marks().has_generated().then_some(&result);
        Ok(result.with_mark(&self.new_mark(sources_of(&marks), scalars.chain(chosen), Form::Opaque)?))
    }

    fn report(&self) -> Outcome {
        let mut arguments = self.call.arguments.to_vec();
        if let Value::Text(message) = arguments[0].plain() {
            arguments[0] = arguments[0].marks().masked(message).into();
        }
        self.apply_to(&arguments)
    }

    fn with_marks(&self, flow: Flow, marks: &[Mark]) -> Outcome {
        let arguments = self.call.arguments;
        let (result, draw) = match flow {
            // The encoders look through marks by themselves, which saves a copy of a large value.
            Flow::Encodes => (self.apply_to(arguments)?, None),
            _ => self.apply_and_watch(&self.arguments_with(&mut |value| value.plain().clone())?)?,
        };
        let by_range = match flow {
            Flow::Embeds | Flow::Edits => self.by_placeholders(&result, flow),
            Flow::Sorts => sorted(&arguments[0], &result),
            Flow::Encodes => {
                let marks = result.as_str().and_then(|text| nodes::marks_of_encoded(&arguments[0], text));
                marks.map(|marks| result.clone().with_marks(marks))
            }
            Flow::Decodes => nodes::decoded(&arguments[0], &result),
            _ if self.name == "b64dec" => decoded_base64(&arguments[0], &result),
            _ => None,
        };
        match by_range {
            Some(marked) => Ok(marked),
            None => self.mark_whole(&result, sources_of(marks).into_iter().chain(draw).collect()),
        }
    }

    fn arguments_with(&self, change: &mut dyn FnMut(&Value) -> Value) -> Result<Vec<Value>, String> {
        self.call.arguments.iter().map(|argument| rewrite(argument, self.budget(), change)).collect()
    }

    fn by_placeholders(&self, result: &Value, flow: Flow) -> Option<Value> {
        let mut placeholders = Placeholders::default();
        let arguments = self.arguments_with(&mut |value| placeholders.insert_into(value, self.budget())).ok()?;
        if placeholders.has_run_out {
            return None;
        }
        let new_mark = |mark: &Mark| match mark.recipe() {
            Some(recipe) if flow == Flow::Edits => {
                let settings = self.call.arguments.iter().filter(|argument| !argument.may_hold_marks());
                let digest = self.digest(settings.chain([&Value::from(&recipe.digest[..])]));
                Mark::of(mark.sources().to_vec(), Some(Arc::new(Recipe { digest, form: Form::Opaque })))
            }
            _ => mark.clone(),
        };
        placeholders.mark(result, &self.apply_to(&arguments).ok()?, &new_mark)
    }

    fn mark_whole(&self, result: &Value, sources: Vec<Source>) -> Outcome {
        let mark = self.new_mark(sources, self.call.arguments.iter(), self.form())?;
        let mut marked = rewrite(result, self.budget(), &mut |value| value.with_mark(&mark))?;
        // The keys that `split` and `urlParse` give do not come from the argument, so they have no marks.
        if let (Value::Map(map, _), "split" | "splitn" | "urlParse") = (&mut marked, self.name) {
            map.known_entries_mut().iter_mut().for_each(|entry| entry.marked_key = None);
        }
        Ok(marked)
    }

    fn new_mark<'v>(
        &self,
        sources: Vec<Source>,
        arguments: impl Iterator<Item = &'v Value>,
        form: Form,
    ) -> Result<Mark, String> {
        self.budget().spend(sources.len() * 4 * STEP)?;
        let is_generated = sources.iter().any(|source| matches!(source, Source::Draw { .. }));
        Ok(Mark::of(sources, is_generated.then(|| Arc::new(Recipe { digest: self.digest(arguments), form }))))
    }

    fn digest<'v>(&self, arguments: impl Iterator<Item = &'v Value>) -> [u8; 32] {
        let mut digest = Sha256::new_with_prefix(self.name);
        arguments.for_each(|argument| add_to_digest(argument, &mut digest));
        digest.finalize().into()
    }

    fn form(&self) -> Form {
        let Some(last) = self.call.arguments.last() else { return Form::Opaque };
        match (self.name, last.plain()) {
            ("randAlphaNum" | "randAlpha" | "randNumeric" | "randAscii" | "randBytes" | "shuffle", _) => {
                Form::FixedLength
            }
            ("bcrypt" | "htpasswd", Value::Text(text)) if !last.marks().has_generated() => Form::Bcrypt(text.clone()),
            ("b64enc", Value::Text(text)) if last.marks().has_generated() => {
                Form::Base64(text.clone(), last.marks().clone())
            }
            _ => Form::Opaque,
        }
    }
}

/// Gives each item of `result` the marks that its text has in `list`.
fn sorted(list: &Value, result: &Value) -> Option<Value> {
    let (Value::List(items, _), Value::List(sorted, kind)) = (list, result) else { return None };
    let mut by_text = foldhash::HashMap::default();
    for item in items.iter().filter(|item| item.may_hold_marks()) {
        by_text.insert(item.as_str()?, item);
    }
    let with_marks = |item: &Value| item.as_str().and_then(|text| by_text.get(text).copied()).unwrap_or(item).clone();
    Some(Value::list_of(*kind, sorted.iter().map(with_marks)))
}

/// `b64dec` gives back the very text that `b64enc` was given, so it gives back its marks too.
fn decoded_base64(encoded: &Value, result: &Value) -> Option<Value> {
    let [(_, mark)] = &encoded.marks().0[..] else { return None };
    match (&mark.recipe()?.form, result) {
        (Form::Base64(original, marks), Value::Text(text)) if original == text => {
            Some(result.clone().with_marks(if mark.is_secret() { marks.all_secret(text.len()) } else { marks.clone() }))
        }
        _ => None,
    }
}
