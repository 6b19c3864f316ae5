import type { Command } from 'commander';
import type { KeyInfo } from '../client';
import { loadConfig } from '../config';
import { Refusal } from '../platform/refusal';
import { formatMinute, print, printJson, withPaddock, type OutputOptions } from './session';
import { formatTable } from './table';

export function addKeysCommand(program: Command): void {
  const keys = program.command('keys').description("make, list and revoke the portal's API keys");
  keys
    .command('create')
    .description('make a key, and print it only this once')
    .argument('<developer>')
    .option('--operator', "let it change anyone's submissions, and manage keys")
    .option('--json', 'print the key and its id as JSON')
    .action(async (developer: string, options: OutputOptions & { operator?: boolean }) => {
      const role = options.operator ? 'operator' : undefined;
      const made = await withPaddock((paddock) => paddock.keys.create(developer, role));
      if (options.json) return printJson(made);
      const { key_id: id, developer_uid } = made;
      console.error(`Key ${id} is for ${developer_uid} (${made.role}). It is not shown again.`);
      console.log(made.key);
    });
  keys
    .command('list')
    .description('list the keys by their ids, with their usage and last use')
    .option('--json', 'print an array')
    .action(async (options: OutputOptions) => {
      const found = await withPaddock((paddock) => paddock.keys.list());
      print(found, options, formatKeys);
    });
  keys
    .command('revoke')
    .description('revoke a key, and end the browser sessions that used it')
    .argument('<id>', 'as "keys list" shows it')
    .option('--json', 'print the revoked key as JSON')
    .action(async (id: string, options: OutputOptions) => {
      const key = await withPaddock((paddock) => paddock.keys.revoke(id));
      print(key, options, () => `Key ${key.key_id} of ${key.developer_uid} is revoked.`);
    });
  keys
    .command('link')
    .description('print a new link that signs the operator in, for a day')
    .option('--json', 'print it as JSON')
    .action(printLink);
}

async function printLink({ json }: OutputOptions): Promise<void> {
  const config = loadConfig();
  if (config.PADDOCK_URL) {
    throw new Refusal(
      `A sign-in link can only be made where the portal runs. At ${config.PADDOCK_URL}, ` +
        'sign in with your key. For a link to this machine, unset PADDOCK_URL.',
    );
  }
  const { findPortal, signInUrl } = await import('../stack/portal-process.js');
  const sign_in_url = await signInUrl(config, await findPortal(config));
  print({ sign_in_url }, { json }, () => sign_in_url);
}

function formatKeys(keys: KeyInfo[]): string {
  if (keys.length === 0) return 'No keys. Make one with "paddock keys create <developer>".';
  const rows = keys.map((key) => [
    key.key_id,
    key.developer_uid,
    key.role,
    formatMinute(key.created_at),
    formatMinute(key.revoked_at),
    formatMinute(key.last_used_at),
    // An earlier release's portal sends no usage.
    ...[key.requests, key.input_tokens, key.output_tokens].map((count) => `${count ?? ''}`),
  ]);
  const header = [
    ...['ID', 'DEVELOPER', 'ROLE', 'CREATED (UTC)', 'REVOKED (UTC)'],
    ...['LAST USED (UTC)', 'REQUESTS', 'TOKENS IN', 'TOKENS OUT'],
  ];
  return formatTable([header, ...rows]).join('\n');
}
