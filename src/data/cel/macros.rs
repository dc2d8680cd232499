//! The calls that bind a variable, or that evaluate an argument only when it is needed.

use std::collections::BTreeMap;
use std::rc::Rc;

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, Expr};

use super::eval::{Decisive, Evaluator};
use super::value::Value;
use super::{Evaluated, failed, library};

/// What a macro with two variables runs over: each index or key, with its value.
struct Pairs<'a> {
    names: [&'a str; 2],
    each: Vec<[Value; 2]>,
}

fn name_of(expression: &IdedExpr) -> Option<&str> {
    if let Expr::Ident(name) = &expression.expr { Some(name) } else { None }
}

impl<'a> Evaluator<'a> {
    /// Evaluates the loop that the parser makes of `all`, `exists`, `exists_one`, `map` and `filter` with one variable.
    pub fn comprehension(&mut self, loop_: &'a ComprehensionExpr) -> Evaluated {
        let items = match self.eval(&loop_.iter_range)? {
            Value::List(items, _) => items,
            Value::Map(map) => map.keys().map(Value::from).collect(),
            other => return other.unexpected("a list or a map"),
        };
        self.spend(items.len() / 100)?;
        let (start, slot) = (self.eval(&loop_.accu_init), self.variables.len());
        self.variables.push((&loop_.accu_var, start));
        let mut run = || {
            for item in items.iter() {
                self.spend(1)?;
                if matches!(self.eval(&loop_.loop_cond), Ok(Value::Bool(false))) {
                    break;
                }
                // A failure is stored and the loop goes on, since a later item may still decide the result.
                self.variables[slot].1 = self.eval_with(&[(&loop_.iter_var, item)], &loop_.loop_step);
            }
            self.eval(&loop_.result)
        };
        let result = run();
        self.variables.truncate(slot);
        result
    }

    /// Evaluates a call of a macro. `None` if the call is not a macro.
    pub fn expand_macro(&mut self, name: &str, target: &'a IdedExpr, arguments: &'a [IdedExpr]) -> Option<Evaluated> {
        Some(match (name, arguments) {
            ("or" | "orValue", [other]) => self.eval(target).and_then(|own| match own {
                Value::Optional(None) => self.eval(other),
                Value::Optional(Some(inner)) if name == "orValue" => Ok((*inner).clone()),
                own => Ok(own),
            }),
            ("optMap" | "optFlatMap", [variable, body]) => {
                let variable = name_of(variable)?;
                self.eval(target).and_then(|own| {
                    let Value::Optional(Some(inner)) = &own else { return Ok(own) };
                    let value = self.eval_with(&[(variable, inner)], body)?;
                    Ok(if name == "optMap" { Value::optional(Some(value)) } else { value })
                })
            }
            ("sortBy", [variable, key]) => self.sort_by(target, name_of(variable)?, key),
            ("all" | "exists", [key, value, test]) => {
                let pairs = self.pairs(target, [name_of(key)?, name_of(value)?]);
                pairs.and_then(|pairs| self.quantify(&pairs, test, Decisive(name == "exists")))
            }
            (
                "exists_one" | "existsOne" | "transformList" | "transformMap" | "transformMapEntry",
                [key, value, filter @ .., body],
            ) => {
                let pairs = self.pairs(target, [name_of(key)?, name_of(value)?]);
                pairs.and_then(|pairs| gather(name, self.transform(pairs, filter.first(), body)?))
            }
            _ => return None,
        })
    }

    fn sort_by(&mut self, target: &'a IdedExpr, variable: &'a str, key: &'a IdedExpr) -> Evaluated {
        let target = self.eval(target)?;
        let Value::List(items, _) = &target else { return target.unexpected("a list") };
        self.spend(items.len())?;
        let keyed = items.iter().map(|item| Ok((self.eval_with(&[(variable, item)], key)?, item.clone())));
        library::sorted(keyed.collect::<Evaluated<_>>()?)
    }

    fn pairs(&mut self, target: &'a IdedExpr, names: [&'a str; 2]) -> Evaluated<Pairs<'a>> {
        let each: Vec<_> = match self.eval(target)? {
            Value::List(items, _) => {
                items.iter().enumerate().map(|(at, item)| [Value::count(at), item.clone()]).collect()
            }
            Value::Map(map) => map.iter().map(|(key, value)| [key.into(), value.clone()]).collect(),
            other => return other.unexpected("a list or a map"),
        };
        self.spend(each.len())?;
        Ok(Pairs { names, each })
    }

    fn quantify(&mut self, Pairs { names, each }: &Pairs<'a>, test: &'a IdedExpr, decisive: Decisive) -> Evaluated {
        let mut result = Ok(Value::Bool(!decisive.0));
        for [key, value] in each {
            result = decisive.join(result, || self.eval_with(&[(names[0], key), (names[1], value)], test));
        }
        result
    }

    /// Each key that passes `filter`, with what `body` gives for it.
    fn transform(
        &mut self,
        Pairs { names, each }: Pairs<'a>,
        filter: Option<&'a IdedExpr>,
        body: &'a IdedExpr,
    ) -> Evaluated<Vec<(Value, Value)>> {
        let mut results = Vec::new();
        for [key, value] in &each {
            let variables = [(names[0], key), (names[1], value)];
            if filter.map_or(Ok(true), |filter| self.eval_with(&variables, filter)?.to_bool())? {
                results.push((key.clone(), self.eval_with(&variables, body)?));
            }
        }
        Ok(results)
    }
}

fn gather(name: &str, results: Vec<(Value, Value)>) -> Evaluated {
    let mut map = BTreeMap::new();
    match name {
        "transformList" => return Ok(Value::list(results.into_iter().map(|(_, result)| result))),
        "transformMap" => {
            for (key, result) in results {
                map.insert(key.to_key()?, result);
            }
        }
        "transformMapEntry" => {
            for (_, result) in results {
                let Value::Map(entries) = &result else { return result.unexpected("a map") };
                if entries.iter().any(|(key, value)| map.insert(key.clone(), value.clone()).is_some()) {
                    return failed("a key is given twice");
                }
            }
        }
        _ => {
            let hits = results.iter().map(|(_, result)| result.to_bool().map(usize::from));
            return Ok((hits.sum::<Evaluated<usize>>()? == 1).into());
        }
    }
    Ok(Value::Map(Rc::new(map)))
}
