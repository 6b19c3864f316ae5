import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { loadConfig } from '../src/config';
import { PACKAGE_ROOT } from '../src/platform/paths';
import type * as scale from '../test/support/scale';

const FIRST_RELEASE = 'a428f18';

/** A built copy of the first release, from this clone's history. It is kept with the programs. */
export function releaseFolder(): string {
  const folder = path.join(loadConfig(process.env).PADDOCK_CACHE, `release-${FIRST_RELEASE}`);
  if (!fs.existsSync(path.join(folder, 'package.json'))) {
    const input = execFileSync('git', ['archive', FIRST_RELEASE], {
      cwd: PACKAGE_ROOT,
      maxBuffer: Infinity,
    });
    fs.mkdirSync(folder, { recursive: true });
    execFileSync('tar', ['-x', '-C', folder], { input });
  }
  execFileSync('npm', ['run', 'build'], { cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] });
  return folder;
}

/** The first release's own workflows, worker and Temporal settings, on stand-ins. */
export async function releaseStandIn(): Promise<typeof scale.startStandInPipeline> {
  const entry = path.join(releaseFolder(), 'test/support/scale/index.ts');
  return ((await import(entry)) as typeof scale).startStandInPipeline;
}
