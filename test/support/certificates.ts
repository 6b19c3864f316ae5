import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { scratchFolder } from './scratch';

/** The paths of two PEM files. */
export interface Certificate {
  cert: string;
  key: string;
}

/** An authority, what it signed for a server and a client, and a stranger's own certificate. */
export function makeCertificates(...serverNames: string[]) {
  const folder = scratchFolder();
  function make(name: string, extensions: string[], signer?: Certificate): Certificate {
    const [cert, key] = ['crt', 'key'].map((ending) => path.join(folder, `${name}.${ending}`));
    const args = [
      ...['req', '-x509', '-nodes', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256'],
      ...['-subj', `/CN=${name}`, '-out', cert, '-keyout', key],
      ...(signer ? ['-CA', signer.cert, '-CAkey', signer.key] : []),
      ...extensions.flatMap((extension) => ['-addext', extension]),
    ];
    execFileSync('openssl', args, { stdio: 'pipe' });
    return { cert, key };
  }
  const leaf = 'basicConstraints=critical,CA:FALSE';
  const names = serverNames.map((name) => `DNS:${name}`).join();
  const authority = make('authority', []);
  return {
    authority,
    server: make('server', [leaf, `subjectAltName=${names}`], authority),
    client: make('client', [leaf], authority),
    stranger: make('stranger', [leaf]),
  };
}
