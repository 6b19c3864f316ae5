import fs from 'node:fs';
import path from 'node:path';
import manifest from '../../package.json';
import { PACKAGE_ROOT } from '../../src/platform/paths';
import { freePort } from '../../src/platform/processes';
import { startModelHub } from '../support/model-hub';
import { QUICK_SETTINGS } from '../support/pipeline';
import { scratchFolder } from '../support/scratch';
import { compileSdkUsers, pack, run, useInstallation } from './trial';

/** As npm would, but with no network: of the checkout's packages, it can reach only those it declares. */
async function unpack(tarball: string, project: string): Promise<string> {
  const modules = path.join(project, 'node_modules');
  const installed = path.join(modules, manifest.name);
  fs.mkdirSync(installed, { recursive: true });
  await run({}, 'tar', '-xzf', tarball, '--strip-components=1', '-C', installed);
  for (const name of [...Object.keys(manifest.dependencies), '@types/node']) {
    fs.mkdirSync(path.dirname(path.join(modules, name)), { recursive: true });
    fs.symlinkSync(path.join(PACKAGE_ROOT, 'node_modules', name), path.join(modules, name));
  }
  return installed;
}

it('deploys a model and types the SDK from the tarball alone, under a path with spaces', async () => {
  const project = path.join(scratchFolder(), 'my project');
  const installed = await unpack(await pack(PACKAGE_ROOT, scratchFolder()), project);
  const paddock = path.join(installed, manifest.bin.paddock);
  const hub = await startModelHub();
  const env = {
    ...process.env,
    HF_ENDPOINT: hub.url,
    PADDOCK_HOME: path.join(project, 'my home'),
    TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}`,
    PADDOCK_PORT: String(await freePort()),
    PADDOCK_QUALITY_TEXT: QUICK_SETTINGS.PADDOCK_QUALITY_TEXT,
    PADDOCK_SCORE_REPLIES: '1',
    PADDOCK_PROFILE_BATCH_SIZES: '1',
    PADDOCK_PROFILE_REQUESTS: '1',
  };
  const shell = { cwd: project, env };
  try {
    const { id } = await useInstallation(shell, paddock, await compileSdkUsers(project));
    expect(id).toMatch(/tiny-model_v1$/);
  } finally {
    await run(shell, paddock, 'down');
    await hub.close();
  }
  const shipped = (folder) => fs.readdirSync(folder, { recursive: true }).sort();
  expect(shipped(path.join(installed, 'assets'))).toEqual(
    // A vLLM that has run from this clone has left its bytecode.
    shipped(path.join(PACKAGE_ROOT, 'assets')).filter((file) => !file.includes('__pycache__')),
  );
});
