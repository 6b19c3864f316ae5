import fs from 'node:fs';
import path from 'node:path';
import type { V1Container, V1Pod, V1Volume } from '@kubernetes/client-node';
import { pathOf } from '../support/cluster/api';
import {
  type Invocation,
  onOwnAddress,
  type Sandbox,
  variablesOf,
} from '../support/cluster/stand-ins/invocation';
import type { Settings } from '../support/cluster/stand-ins/settings';

export const BUILT_IMAGE = 'paddock:built';

export interface BuiltImage {
  root: string;
  config: { User: string; Env: string[]; Entrypoint: string[]; Cmd: string[]; WorkingDir: string };
  bwrap: string;
}

export type Invoke = (spec: V1Container, sandbox: Sandbox) => Promise<Invocation>;

/** Lets the stand-in kubelet of the cluster in `folder` run pods of `BUILT_IMAGE`. */
export function loadImage(folder: string, image: BuiltImage): void {
  fs.writeFileSync(path.join(folder, 'image.json'), JSON.stringify(image));
}

/**
 * Runs a container as process 1 in the image's files, with its pod's volumes and user. The user is
 * a real one: in a user namespace it would own all of root's files.
 */
export async function invokeInImage(
  folder: string,
  spec: V1Container,
  sandbox: Sandbox,
): Promise<Invocation> {
  const read = (name: string) => JSON.parse(fs.readFileSync(path.join(folder, name), 'utf8'));
  const { root, config, bwrap }: BuiltImage = read('image.json');
  const { access }: Settings = read('stand-ins.json');
  const { api, namespace } = sandbox;
  const { items } = await api.request<{ items: V1Pod[] }>('GET', pathOf('pods', { namespace }));
  const pod = items.find(({ metadata }) => metadata.uid === path.basename(sandbox.folder));

  const mounts = [];
  for (const { name, mountPath, readOnly } of spec.volumeMounts ?? []) {
    const volume = pod.spec.volumes.find((one) => one.name === name);
    const source = path.join(sandbox.folder, 'volumes', name);
    await fillVolume(source, volume, pod, sandbox, access.certificate);
    // In the image, /var/run is a link, which would lead to the machine's own /run.
    const target = mountPath.replace(/^\/var\/run/, '/run');
    // The folders that bwrap makes are closed to all but root.
    fs.mkdirSync(path.join(root, target), { recursive: true });
    mounts.push(readOnly ? '--ro-bind' : '--bind', source, target);
  }
  const messageFile = path.join(sandbox.folder, `${spec.name}.message`);
  fs.appendFileSync(messageFile, '');
  fs.chmodSync(messageFile, 0o666);

  const security = { ...pod.spec.securityContext, ...spec.securityContext };
  const [ownUser, ownGroup] = config.User.split(':');
  const { variables, expand } = await variablesOf(spec, sandbox);
  const words = (list: string[]) => list.map((word) => onOwnAddress(expand(word), sandbox));
  const { hostname, port } = new URL(access.server);
  return {
    command: [
      ...[bwrap, '--die-with-parent', '--unshare-pid', '--as-pid-1', '--unshare-ipc'],
      ...['--unshare-uts', '--hostname', pod.metadata.name],
      ...['--bind', root, '/', '--proc', '/proc', '--dev', '/dev', '--ro-bind', '/sys', '/sys'],
      ...[...mounts, '--bind', messageFile, spec.terminationMessagePath],
      ...(security.readOnlyRootFilesystem ? ['--remount-ro', '/'] : []),
      ...['--chdir', spec.workingDir ?? config.WorkingDir],
      ...['setpriv', `--reuid=${security.runAsUser ?? ownUser}`, '--pdeathsig=keep'],
      ...[`--regid=${security.runAsGroup ?? ownGroup}`, '--inh-caps=-all', '--bounding-set=-all'],
      security.fsGroup ? `--groups=${security.fsGroup}` : '--clear-groups',
      ...(spec.command ? words(spec.command) : config.Entrypoint),
      ...words(spec.args ?? (spec.command ? [] : config.Cmd)),
    ],
    env: {
      ...Object.fromEntries(config.Env.map((entry) => entry.split(/=(.*)/s, 2))),
      ...{ KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port },
      // A pod without keys must not ask the machine's cloud for some.
      AWS_EC2_METADATA_DISABLED: 'true',
      ...Object.fromEntries(
        [...variables].map(([name, value]) => [name, onOwnAddress(value, sandbox)]),
      ),
    },
    cwd: sandbox.folder,
    messageFile,
    isWrapped: true,
  };
}

async function fillVolume(
  folder: string,
  { name, emptyDir }: V1Volume,
  { spec }: V1Pod,
  { api, namespace }: Sandbox,
  certificate: string,
): Promise<void> {
  if (fs.existsSync(folder)) return;
  const files: Record<string, string> = {};
  if (name.startsWith('kube-api-access-')) {
    const account = `/api/v1/namespaces/${namespace}/serviceaccounts/${spec.serviceAccountName}`;
    const { status } = await api.request('POST', `${account}/token`, { spec: {} });
    Object.assign(files, { token: status.token, 'ca.crt': certificate, namespace });
  } else if (!emptyDir) {
    throw new Error(`${name}: a built image gets only emptyDir volumes and its account's token`);
  }
  fs.mkdirSync(folder, { recursive: true });
  fs.chmodSync(folder, 0o777);
  for (const [file, text] of Object.entries(files)) {
    fs.writeFileSync(path.join(folder, file), text);
    fs.chmodSync(path.join(folder, file), 0o644);
  }
}
