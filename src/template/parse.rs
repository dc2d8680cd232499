//! Parses a template, and refuses unknown functions whether or not they would be reached.

use gotmpl::parse::{DefineNode, Expr, ListNode, Node, Parser, PipeNode};

use super::budget::Budget;
use super::functions::Table;
use super::{TemplateError, USE_HELM, outline};

pub fn parse(text: &str, functions: &Table, budget: &Budget) -> Result<(ListNode, Vec<DefineNode>), TemplateError> {
    outline::check(text, budget)?;
    let (body, definitions) =
        Parser::new(text, "{{", "}}").and_then(Parser::parse).map_err(|error| syntax_error(text, error))?;
    check_list(&body, functions)?;
    definitions.iter().try_for_each(|definition| check_list(&definition.body, functions))?;
    Ok((body, definitions))
}

fn syntax_error(text: &str, error: gotmpl::TemplateError) -> TemplateError {
    use gotmpl::TemplateError::{Lex, Parse};
    let first_action = text.find("{{").unwrap_or(0);
    let (Lex { line, col, message, .. } | Parse { line, col, message, .. }) = &error else {
        return TemplateError::new(first_action, error.to_string());
    };
    let offset = line.checked_sub(1).map_or(first_action, |lines_before| {
        let start: usize = text.split_inclusive('\n').take(lines_before).map(str::len).sum();
        start + text[start..].chars().take(col.saturating_sub(1)).map(char::len_utf8).sum::<usize>()
    });
    TemplateError::new(offset, format!("invalid template: {message}"))
}

fn check_list(list: &ListNode, functions: &Table) -> Result<(), TemplateError> {
    list.nodes.iter().try_for_each(|node| match node {
        Node::List(list) => check_list(list, functions),
        Node::Action(action) => check_pipeline(&action.pipe, functions),
        Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
            check_pipeline(&branch.pipe, functions)?;
            check_list(&branch.body, functions)?;
            branch.else_body.iter().try_for_each(|body| check_list(body, functions))
        }
        Node::Template(call) => call.pipe.iter().try_for_each(|pipeline| check_pipeline(pipeline, functions)),
        Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => Ok(()),
    })
}

fn check_pipeline(pipeline: &PipeNode, functions: &Table) -> Result<(), TemplateError> {
    let mut expressions = pipeline.commands.iter().flat_map(|command| &command.args);
    expressions.try_for_each(|expression| check_expression(expression, functions))
}

fn check_expression(expression: &Expr, functions: &Table) -> Result<(), TemplateError> {
    match expression {
        Expr::Identifier(at, name) if !functions.contains_key(name.as_str()) => {
            let near = functions.keys().map(|known| (strsim::osa_distance(known, name), known)).min();
            let help = match near.filter(|(distance, _)| *distance <= name.len().min(10) / 4) {
                Some((_, known)) => format!("did you mean `{known}`? If not, {USE_HELM}"),
                None => USE_HELM.into(),
            };
            Err(TemplateError::new(at.offset, format!("unknown template function `{name}`")).with_help(help))
        }
        Expr::Pipe(_, pipeline) => check_pipeline(pipeline, functions),
        Expr::Chain(_, inner, _) => check_expression(inner, functions),
        _ => Ok(()),
    }
}
