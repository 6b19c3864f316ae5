import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { CONDA_LLAMA as LLAMA, sourcesOf } from '../../src/engines/llama-cpp/builds';
import { installFromConda } from '../../src/platform/programs/conda';
import { scratchFolder } from '../support/scratch';
import { cached, run } from './machine';

const PROGRAMS = ['llama-server'];
/** The makers' archive leaves these to the system, so the Dockerfile must provide them. */
const FROM_THE_SYSTEM = /^lib(stdc\+\+|gcc_s|gomp|ssl|crypto)\./;
/** Conda's build uses MKL, which opens these only once it computes. */
const OPENED_LATER = /^libmkl_(core|intel_lp64|gnu_thread|def|avx2)\.so\./;
const CONDA_SEARCH_PATH = '$ORIGIN/../lib\0';

/** Serves conda-forge's llama.cpp on loopback, at the path and in the form of the makers' release. */
export async function startReleaseMirror(conda: string) {
  const release = sourcesOf('plain', process)[0].archives[0].path;
  const archive = await cached(path.basename(release), (file) => pack(conda, file));
  const server = http.createServer((request, response) => {
    if (request.url === `/${release}`) fs.createReadStream(archive).pipe(response);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    sha256: createHash('sha256').update(fs.readFileSync(archive)).digest('hex'),
    close: () => server.close().closeAllConnections(),
  };
}

/** One folder, in which the programs find their libraries beside them. */
async function pack(conda: string, archive: string): Promise<void> {
  const scratch = scratchFolder();
  const [prefix, name] = [path.join(scratch, 'conda'), `llama-b${LLAMA.version}`];
  await installFromConda(conda, LLAMA, prefix);
  const programs = PROGRAMS.map((program) => path.join(prefix, 'bin', program));
  const linked = await run(['ldd', ...programs]);
  const libraries = fs
    .readdirSync(path.join(prefix, 'lib'))
    .filter((file) => linked.includes(`\t${file} => ${prefix}`) || OPENED_LATER.test(file))
    .filter((file) => !FROM_THE_SYSTEM.test(file))
    .map((file) => path.join(prefix, 'lib', file));
  fs.mkdirSync(path.join(scratch, name));
  for (const file of [...programs, ...libraries]) {
    const bytes = fs.readFileSync(file);
    const at = bytes.indexOf(CONDA_SEARCH_PATH);
    if (at >= 0) bytes.write('$ORIGIN\0', at);
    fs.writeFileSync(path.join(scratch, name, path.basename(file)), bytes, { mode: 0o755 });
  }
  // The Dockerfile looks for this name, which the makers' backends have and a linked one lacks.
  fs.symlinkSync('libggml-cpu.so.0', path.join(scratch, name, 'libggml-cpu.so'));
  await run(['tar', '--create', '--file', archive, '-I', 'gzip -1', '--directory', scratch, name]);
}
