import path from 'node:path';
import type { Access } from '../api';

export const NODE_NAME = 'stand-in';

/** What the stand-ins' process is told. */
export interface Settings {
  access: Access;
  folder: string;
  keyFile: string;
  /** The first three parts of every pod's address. */
  podNetwork: string;
  llamaServer: string;
  /** Given where KServe's own controller runs, in place of the stand-in. */
  realKServe?: {
    /** The command of KServe's own storage initializer. */
    initializer: string[];
    /** The controller gives out Services' names, which are looked up here. */
    hostsFile: string;
  };
}

/** Runs a file of this folder. */
export function typescriptCommand(file: string): string[] {
  return [
    process.execPath,
    '--no-warnings',
    '--require',
    require.resolve('tsx/cjs'),
    path.join(__dirname, file),
  ];
}
