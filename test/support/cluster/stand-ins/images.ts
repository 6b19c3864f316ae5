import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { BUILT_IMAGE, type Invoke, invokeInImage } from '../../../image/container';
import { COMMAND_PATH } from '../../../../src/platform/paths';
import { INSTALLS } from './kserve-pod';
import { type Settings, typescriptCommand } from './settings';

export interface Image {
  entryPoint: string[];
  env: Record<string, string>;
  /** For an image with a file system of its own. */
  invoke?: Invoke;
}

/** An image is a PATH and an entry point. */
export function buildImages({
  folder,
  llamaServer,
  realKServe,
}: Settings): Map<string | undefined, Image> {
  const paddockFolder = path.join(folder, 'paddock-image');
  const quoted = [process.execPath, COMMAND_PATH].map((word) => `'${word.replace(/'/g, `'\\''`)}'`);
  mkdirSync(paddockFolder, { recursive: true });
  writeFileSync(path.join(paddockFolder, 'paddock'), `#!/bin/sh\nexec ${quoted.join(' ')} "$@"\n`, {
    mode: 0o755,
  });
  const image = (entryPoint: string[], ...folders: string[]): Image => ({
    entryPoint,
    env: {
      PATH: [...folders, process.env.PATH].join(path.delimiter),
      // A pod without keys must not ask the machine's cloud for some.
      AWS_EC2_METADATA_DISABLED: 'true',
    },
  });
  const initializer = image(realKServe?.initializer ?? typescriptCommand('storage-initializer.ts'));
  return new Map([
    [
      BUILT_IMAGE,
      { ...image([]), invoke: (spec, sandbox) => invokeInImage(folder, spec, sandbox) },
    ],
    ['paddock:test', image(['paddock'], paddockFolder, path.dirname(llamaServer))],
    ['llama-server:test', image([llamaServer])],
    // The stand-in for /tmp has too long a path for a socket.
    ['vllm:test', { entryPoint: [], env: { ...image([]).env, VLLM_RPC_BASE_PATH: '.' } }],
    [INSTALLS.helm.image, initializer],
    [INSTALLS.kustomize.image, initializer],
  ]);
}
