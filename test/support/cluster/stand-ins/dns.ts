import { writeFileSync } from 'node:fs';
import type { V1Service } from '@kubernetes/client-node';
import type { Mirror } from './mirror';

/** Keeps each Service's name in a file in the format of /etc/hosts. */
export function runDns(services: Mirror<V1Service>, hostsFile: string): void {
  services.listeners.push(() => {
    const lines = services
      .all()
      .map(
        ({ metadata, spec }) =>
          `${spec.clusterIP} ${metadata.name}.${metadata.namespace}.svc.cluster.local\n`,
      );
    writeFileSync(hostsFile, ['127.0.0.1 localhost\n', ...lines].join(''));
  });
}
