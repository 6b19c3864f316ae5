import { readFileSync } from 'node:fs';
import type { V1Deployment, V1Pod, V1Service } from '@kubernetes/client-node';
import { connect } from '../api';
import { runDns } from './dns';
import { runKServe } from './kserve';
import type { InferenceService } from './kserve-pod';
import { runKubelet } from './kubelet';
import { Mirror } from './mirror';
import { runProxy } from './proxy';
import type { Settings } from './settings';

const settings: Settings = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const api = connect(settings.access);
const pods = new Mirror<V1Pod>(api, 'pods');
const services = new Mirror<V1Service>(api, 'services');

void runKubelet(api, settings, pods);
runProxy(services, pods);
if (settings.realKServe) runDns(services, settings.realKServe.hostsFile);
else {
  const deployments = new Mirror<V1Deployment>(api, 'deployments');
  runKServe(api, new Mirror<InferenceService>(api, 'inferenceservices'), deployments, services);
}

// The pods share this process's group. One that ignores SIGTERM must not outlive the cluster.
process.on('SIGTERM', () => process.kill(-process.pid, 'SIGKILL'));
