// Starts `unitize server` for the YAML files of the first workspace folder.

import { commands, type ExtensionContext, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

async function start(): Promise<void> {
  await deactivate();
  const settings = workspace.getConfiguration("unitize");
  const command = settings.get<string>("path", "unitize");
  const args = ["server", ...settings.get<string[]>("arguments", [])];
  const documentSelector = ["yaml", "helm"].map((language) => ({ scheme: "file", language }));
  client = new LanguageClient("unitize", { command, args }, { documentSelector });
  await client.start();
}

export async function activate(context: ExtensionContext): Promise<void> {
  context.subscriptions.push(
    commands.registerCommand("unitize.restart", start),
    workspace.onDidChangeConfiguration(async (change): Promise<void> => {
      if (change.affectsConfiguration("unitize")) {
        await start();
      }
    }),
  );
  await start();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) {
    await client.stop();
  }
}
