import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { freePort } from '../../src/platform/processes';
import { startCluster, type TestCluster } from '../support/cluster';
import { makeCertificate } from '../support/cluster/credentials';
import { Daemon } from '../support/cluster/daemon';
import type { Install } from '../support/cluster/stand-ins/kserve-pod';
import { programPath } from '../support/programs';
import { scratchFolder } from '../support/scratch';
import { requireParts } from './parts';

const NAMESPACE = 'kserve';

/** The test makes the namespace, the controller's process and its certificate. */
const REPLACED = ['Namespace', 'Deployment', 'Service', 'Certificate', 'Issuer'];

/** A test cluster whose `installKServe` starts KServe's own controller, with its own Role. */
export async function startKServeCluster(
  install: Install,
  hostsFile: string,
): Promise<TestCluster> {
  const { manager, source, initializer } = requireParts();
  const cluster = await startCluster({ realKServe: { initializer, hostsFile } });
  let controller: Daemon;

  async function installKServe(): Promise<void> {
    const objects = await render(install, source);
    const isDefinition = ({ kind }) => kind === 'CustomResourceDefinition';
    await cluster.installKServe(objects.filter(isDefinition));
    await cluster.createNamespace(NAMESPACE);

    const [port, probePort, TMPDIR] = [await freePort(), await freePort(), scratchFolder()];
    const caBundle = btoa(await writeWebhookCertificate(TMPDIR));
    const items = objects.filter((one) => !isDefinition(one) && !REPLACED.includes(one.kind));
    for (const hook of items.flatMap(({ webhooks }) => webhooks ?? [])) {
      const url = `https://127.0.0.1:${port}${hook.clientConfig.service.path}`;
      hook.clientConfig = { url, caBundle };
    }
    const flags = [`--kubeconfig=${cluster.adminKubeconfig}`, `--cache-dir=${TMPDIR}`];
    execFileSync('kubectl', [...flags, 'create', '--filename=-'], {
      input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    });

    const KUBECONFIG = await cluster.kubeconfigFor(NAMESPACE, 'kserve-controller-manager');
    const addresses = [`--webhook-port=${port}`, `--health-probe-addr=127.0.0.1:${probePort}`];
    controller = new Daemon(cluster.folder, 'kserve', [manager, ...addresses, '--metrics-addr=0'], {
      KUBECONFIG,
      TMPDIR,
      POD_NAMESPACE: NAMESPACE,
    });
    await controller.start();
    await controller.until(async () => {
      const { ok, status } = await fetch(`http://127.0.0.1:${probePort}/readyz`);
      if (!ok) throw new Error(`it answers ${status}`);
    });
  }

  return {
    ...cluster,
    installKServe,
    async stop() {
      await controller?.stop();
      await cluster.stop();
    },
  };
}

/** All that this way of installing creates, with no value changed. */
async function render(install: Install, source: string) {
  const helm = await programPath('helm');
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { cwd: source, encoding: 'utf8', maxBuffer: Infinity });
  const chart = (name: string) => run(helm, 'template', name, `charts/${name}`, '-n', NAMESPACE);
  const text =
    install === 'helm'
      ? chart('kserve-crd') + chart('kserve-resources')
      : run('kubectl', 'kustomize', 'config/overlays/standalone/kserve');
  return parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
}

/** The controller looks for it under its temporary folder. */
async function writeWebhookCertificate(temporary: string): Promise<string> {
  const folder = path.join(temporary, 'k8s-webhook-server', 'serving-certs');
  mkdirSync(folder, { recursive: true });
  const { keyFile, certificateFile, certificate } = await makeCertificate(folder);
  renameSync(keyFile, path.join(folder, 'tls.key'));
  renameSync(certificateFile, path.join(folder, 'tls.crt'));
  return certificate;
}
