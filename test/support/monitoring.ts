import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { ensurePromtool } from '../../scripts/promtool';
import { loadConfig } from '../../src/config';
import { CHART } from './helm';

export const ALERTS_FILE = path.join(CHART, 'files', 'alerts.yaml');
export const alerts = parse(fs.readFileSync(ALERTS_FILE, 'utf8'));
export const dashboard = JSON.parse(
  fs.readFileSync(path.join(CHART, 'files', 'dashboard.json'), 'utf8'),
);

/** Throws, with its output, if promtool finds a fault. */
export async function promtool(args: string[], input = ''): Promise<string> {
  const { PADDOCK_CACHE } = loadConfig({ PADDOCK_CACHE: process.env.PADDOCK_CACHE });
  return execFileSync(await ensurePromtool(PADDOCK_CACHE), args, {
    ...{ input, stdio: 'pipe' },
    encoding: 'utf8',
  });
}
