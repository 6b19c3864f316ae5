import path from 'node:path';
import type { Command } from 'commander';
import type { ExportResult } from '../client';
import { MODELFILE } from '../export/record';
import { formatBytes } from '../platform/units';
import { type OutputOptions, print, printable, withPaddock, withStopSignal } from './session';

const PROGRESS_INTERVAL_MS = 3000;

export function addExportCommand(program: Command): void {
  program
    .command('export')
    .description(
      'save the model that was tested: GGUF with a Modelfile for Ollama, or a checkpoint',
    )
    .argument('<id>', "a submission's id")
    .requiredOption('--out <dir>', 'the folder to write, which may be new')
    .option('--json', 'print the files, their SHA-256 hashes and the notes as JSON')
    .action(async (id: string, options: OutputOptions & { out: string }) => {
      let saidAt = Date.now();
      function onProgress(bytes: number, total: number): void {
        if (Date.now() - saidAt < PROGRESS_INTERVAL_MS) return;
        saidAt = Date.now();
        console.error(`Saved ${formatBytes(bytes)} of ${formatBytes(total)}`);
      }
      const result = await withPaddock((paddock) =>
        withStopSignal((signal) => paddock.export(id, options.out, { signal, onProgress })),
      );
      print(result, options, formatExport);
    });
}

function formatExport({ folder, files, notes }: ExportResult): string {
  const lines = [
    ...files.map(({ name, bytes }) => `Saved ${path.join(folder, name)} (${formatBytes(bytes)})`),
    ...notes.map((note) => `Note: ${note}`),
    files.some(({ name }) => name === MODELFILE)
      ? 'To use it in Ollama, run "ollama create NAME" in that folder.'
      : 'To use it, give that folder to "vllm serve", or to from_pretrained in transformers.',
  ];
  return printable(lines.join('\n'));
}
