//! Answers the editor's requests.

use std::collections::HashMap;

use lsp_server::{ErrorCode, Request, ResponseError};
use lsp_types::request::{self, Request as _};
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, CodeActionProviderCapability, Command, CompletionItem,
    CompletionItemKind, CompletionOptions, CompletionParams, Documentation, ExecuteCommandOptions,
    ExecuteCommandParams, GotoDefinitionParams, Hover, HoverContents, HoverParams, Location, MarkupContent, MarkupKind,
    MessageType, OneOf, ServerCapabilities, ShowDocumentParams, TextDocumentPositionParams, TextDocumentSyncKind,
    TextEdit, Url, WorkspaceEdit,
};
use serde_json::{Value as Json, json};

use super::positions::Lines;
use super::transport::{failure, parameters};
use super::{Server, documents};
use crate::commands::editor::{self, Buffer, CompletionKind, FixKind, Gap};
use crate::files::vfs::describe;

const SHOW_RENDERED: &str = "unitize.showRendered";
const SHOW_DIFF: &str = "unitize.showDiff";
/// Each fix that silences a finding parses the file, and a selection may hold hundreds of findings.
const MOST_FINDINGS_FIXED: usize = 20;

pub fn capabilities() -> ServerCapabilities {
    ServerCapabilities {
        // With whole texts, a message that is lost leaves no buffer wrong for longer than one edit.
        text_document_sync: Some(TextDocumentSyncKind::FULL.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec!["{".into(), "<".into()]),
            ..CompletionOptions::default()
        }),
        code_action_provider: Some(CodeActionProviderCapability::Simple(true)),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: vec![SHOW_RENDERED.into(), SHOW_DIFF.into()],
            ..ExecuteCommandOptions::default()
        }),
        ..ServerCapabilities::default()
    }
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

impl Server {
    pub(super) fn answer(&mut self, request: Request) -> Result<Json, ResponseError> {
        Ok(match request.method.as_str() {
            request::Completion::METHOD => json!(self.completions(parameters(request.params)?)),
            request::HoverRequest::METHOD => {
                self.check_for(&request)?;
                json!(self.hover(parameters(request.params)?))
            }
            request::GotoDefinition::METHOD => {
                self.check_for(&request)?;
                json!(self.definitions(parameters(request.params)?))
            }
            request::CodeActionRequest::METHOD => {
                self.check_for(&request)?;
                json!(self.code_actions(&parameters(request.params)?))
            }
            request::ExecuteCommand::METHOD => {
                self.check_for(&request)?;
                json!(self.execute(parameters(request.params)?)?)
            }
            method => return Err(failure(ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
        })
    }

    /// `None` unless the document is open.
    fn locate(&self, at: &TextDocumentPositionParams) -> Option<(Buffer, usize)> {
        let buffer = self.documents.get(&at.text_document.uri)?.buffer.clone();
        let offset = Lines::new(&buffer.text).offset(at.position);
        Some((buffer, offset))
    }

    fn hover(&mut self, params: HoverParams) -> Option<Hover> {
        let (buffer, offset) = self.locate(&params.text_document_position_params)?;
        let hover = self.workspace.hover(&buffer, offset)?;
        let range = Lines::new(&buffer.text).range(&hover.range);
        Some(Hover { contents: HoverContents::Markup(markdown(hover.markdown)), range: Some(range) })
    }

    fn definitions(&mut self, params: GotoDefinitionParams) -> Option<Vec<Location>> {
        let (buffer, offset) = self.locate(&params.text_document_position_params)?;
        Some(
            self.workspace
                .definitions(&buffer, offset)
                .iter()
                .filter_map(|place| self.documents.location_of(place))
                .collect(),
        )
    }

    fn completions(&mut self, params: CompletionParams) -> Option<Vec<CompletionItem>> {
        let (buffer, offset) = self.locate(&params.text_document_position)?;
        let gap = Gap::at(&buffer, offset)?;
        let range = Lines::new(&buffer.text).range(&gap.range);
        let item = |completion: editor::Completion| CompletionItem {
            label: completion.label,
            kind: Some(match completion.kind {
                CompletionKind::Variable => CompletionItemKind::VARIABLE,
                CompletionKind::ChartValue => CompletionItemKind::PROPERTY,
                CompletionKind::Unit => CompletionItemKind::MODULE,
            }),
            detail: completion.detail,
            documentation: completion.documentation.map(|text| Documentation::MarkupContent(markdown(text))),
            text_edit: Some(TextEdit::new(range, completion.new_text).into()),
            ..CompletionItem::default()
        };
        Some(self.workspace.complete(&gap).into_iter().map(item).collect())
    }

    fn code_actions(&self, params: &CodeActionParams) -> Vec<CodeAction> {
        let uri = &params.text_document.uri;
        let Some(document) = self.documents.get(uri) else { return Vec::new() };
        let mut actions = self.quick_fixes(uri, &document.buffer, params.range);
        for (title, command) in
            [("Show what this file renders to", SHOW_RENDERED), ("Show its diff against HEAD", SHOW_DIFF)]
        {
            actions.push(CodeAction {
                title: title.into(),
                kind: Some(CodeActionKind::SOURCE),
                command: Some(Command::new(title.into(), command.into(), Some(vec![json!(uri)]))),
                ..CodeAction::default()
            });
        }
        if let Some(wanted) = &params.context.only {
            actions.retain(|action| action.kind.as_ref().is_some_and(|kind| wanted.contains(kind)));
        }
        actions
    }

    /// The fixes of the findings on the lines of `selection`.
    fn quick_fixes(&self, uri: &Url, buffer: &Buffer, selection: lsp_types::Range) -> Vec<CodeAction> {
        let lines = Lines::new(&buffer.text);
        let selected = self.workspace.findings().iter().filter_map(|finding| {
            let range = lines.range(&finding.place.as_ref().filter(|place| place.path == buffer.path)?.range);
            (selection.start.line..=selection.end.line).contains(&range.start.line).then_some((finding, range))
        });
        let mut actions = Vec::<CodeAction>::new();
        for (finding, range) in selected.take(MOST_FINDINGS_FIXED) {
            for fix in editor::fixes(finding) {
                let edit = TextEdit::new(lines.range(&fix.range), fix.new_text);
                let edit = Some(WorkspaceEdit::new(HashMap::from([(uri.clone(), vec![edit])])));
                if actions.iter().all(|action| action.edit != edit) {
                    actions.push(CodeAction {
                        title: fix.title,
                        kind: Some(CodeActionKind::QUICKFIX),
                        diagnostics: Some(vec![self.diagnostic(finding, range)]),
                        is_preferred: Some(fix.kind == FixKind::Correction),
                        edit,
                        ..CodeAction::default()
                    });
                }
            }
        }
        actions
    }

    /// Asks the editor to open the text of a preview, and returns that text too.
    fn execute(&mut self, params: ExecuteCommandParams) -> Result<String, ResponseError> {
        let uri: Url = parameters(params.arguments.into_iter().next().unwrap_or_default())?;
        let path =
            documents::path_of(&uri).ok_or_else(|| failure(ErrorCode::InvalidParams, "the argument is no file"))?;
        let (ending, text) = match params.command.as_str() {
            SHOW_RENDERED => ("rendered.yaml", self.workspace.show_rendered(&path)),
            SHOW_DIFF => ("diff", self.workspace.show_diff(&path)),
            other => return Err(failure(ErrorCode::InvalidParams, format!("there is no command `{other}`"))),
        };
        let name = format!("{}.{ending}", path.file_stem().unwrap_or_default().display());
        let uri = self.scratch.write(&name, &text).map_err(|error| {
            failure(ErrorCode::RequestFailed, format!("cannot write a temporary file: {}", describe(&error)))
        })?;
        if self.can_show_documents {
            let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
            self.client.ask::<request::ShowDocument>(params);
        } else {
            self.client.show(MessageType::INFO, format!("the result is in {uri}"));
        }
        Ok(text)
    }
}
