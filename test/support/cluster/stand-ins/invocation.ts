import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { V1Container, V1EnvVar, V1Secret, V1Volume } from '@kubernetes/client-node';
import { type Api, pathOf, statusOf } from '../api';
import type { Image } from './images';

/** What a pod has in place of namespaces. */
export interface Sandbox {
  api: Api;
  namespace?: string;
  folder: string;
  address: string;
  volumes?: V1Volume[];
}

export interface Invocation {
  command: string[];
  env: Record<string, string>;
  cwd: string;
  messageFile: string;
  /** The container is then the command's only child, and gets no signal from it. */
  isWrapped?: boolean;
}

/** The manifest's command and environment, with its paths and addresses moved into the sandbox. */
export async function invocationOf(
  spec: V1Container,
  image: Image,
  sandbox: Sandbox,
): Promise<Invocation> {
  if (image.invoke) return image.invoke(spec, sandbox);
  const { variables, expand } = await variablesOf(spec, sandbox);
  const messageFile = path.join(sandbox.folder, `${spec.name}.message`);
  const places = new Map([[spec.terminationMessagePath ?? '/dev/termination-log', messageFile]]);
  for (const { name, mountPath } of spec.volumeMounts ?? []) {
    const volume = path.join(sandbox.folder, 'volumes', name);
    mkdirSync(volume, { recursive: true });
    places.set(mountPath, volume);
    for (const [file, text] of await filesOf(name, sandbox))
      writeFileSync(path.join(volume, file), text);
  }
  const deepestFirst = [...places].sort(([one], [other]) => other.length - one.length);
  const relocate = (text: string): string => {
    const place = deepestFirst.find(([inside]) => `${text}/`.startsWith(`${inside}/`));
    if (place) return place[1] + text.slice(place[0].length);
    return onOwnAddress(text, sandbox);
  };
  const words = (list: string[] = []): string[] => list.map(expand).map(relocate);
  return {
    command: [...(spec.command ? words(spec.command) : image.entryPoint), ...words(spec.args)],
    env: {
      ...image.env,
      // For programs that use /tmp without being told to.
      TMPDIR: places.get('/tmp') ?? sandbox.folder,
      ...Object.fromEntries([...variables].map(([name, value]) => [name, relocate(value)])),
    },
    cwd: sandbox.folder,
    messageFile,
  };
}

/** What a volume starts with: all of a ConfigMap, or the listed items of a Secret. */
async function filesOf(volume: string, sandbox: Sandbox): Promise<string[][]> {
  const { api, namespace, volumes } = sandbox;
  const { secret, configMap } = volumes?.find(({ name }) => name === volume) ?? {};
  if (configMap) {
    const route = pathOf('configmaps', { namespace, name: configMap.name });
    return Object.entries<string>((await api.request('GET', route)).data);
  }
  const files = (secret?.items ?? []).map(async ({ key, path: file }) => {
    const valueFrom = { secretKeyRef: { name: secret.secretName, key } };
    return [file, await readSecret({ name: volume, valueFrom }, sandbox)];
  });
  return Promise.all(files);
}

async function readSecret(
  variable: V1EnvVar,
  { api, namespace }: Sandbox,
): Promise<string | undefined> {
  const reference = variable.valueFrom?.secretKeyRef;
  if (!reference) throw new Error(`${variable.name}: the stand-in kubelet reads only secretKeyRef`);
  const { name, key, optional } = reference;
  const secret = await api
    .request<V1Secret>('GET', pathOf('secrets', { namespace, name }))
    .catch((error) => {
      if (statusOf(error) !== 404) throw error;
    });
  const value = secret?.data?.[key];
  if (value !== undefined) return Buffer.from(value, 'base64').toString();
  if (optional) return undefined;
  throw new Error(
    secret
      ? `couldn't find key ${key} in Secret ${namespace}/${name}`
      : `secret "${name}" not found`,
  );
}

export function onOwnAddress(text: string, { address }: Sandbox): string {
  return text.replace(/(?<=^|=)0\.0\.0\.0(?=$|:)/, address);
}

export async function variablesOf(spec: V1Container, sandbox: Sandbox) {
  const variables = new Map<string, string>();
  // `$$` is one `$`, and a reference to an unknown variable stays as it is.
  const expand = (text: string): string =>
    text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) =>
      name === undefined ? '$' : (variables.get(name) ?? whole),
    );
  for (const { configMapRef } of spec.envFrom ?? []) {
    const route = `/api/v1/namespaces/${sandbox.namespace}/configmaps/${configMapRef?.name}`;
    const { data = {} } = await sandbox.api.request<{ data?: Record<string, string> }>(
      'GET',
      route,
    );
    for (const [name, value] of Object.entries(data)) variables.set(name, value);
  }
  for (const variable of spec.env ?? []) {
    const { name, value = '', valueFrom } = variable;
    const resolved = valueFrom ? await readSecret(variable, sandbox) : expand(value);
    if (resolved !== undefined) variables.set(name, resolved);
  }
  return { variables, expand };
}
