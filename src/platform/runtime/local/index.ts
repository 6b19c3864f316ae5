import type { Config } from '../../../config';
import type { ArtifactStore } from '../../store/store';
import { MAX_ID_LENGTH } from '../names';
import type { Runtime } from '../runtime';
import type { Servers } from '../server';
import { LocalJobs } from './jobs';
import { LocalServices } from './services';
import { Workspace } from './workspace';

export function openLocalRuntime(config: Config, store: ArtifactStore, servers: Servers): Runtime {
  const jobs = new LocalJobs(config);
  const services = new LocalServices(config, store, servers);
  return {
    sharesMachine: true,
    maxNameLength: MAX_ID_LENGTH,
    startJob: (job) => jobs.start(job),
    followJob: (name, watcher) => jobs.follow(name, watcher),
    deleteJob: (name) => jobs.delete(name),
    applyService: (service, { signal }) => services.apply(service, signal),
    awaitService: (service, watcher) => services.await(service, watcher),
    isServiceUp: (name) => services.isUp(name),
    deathOf: (name) => services.deathOf(name),
    deleteService: (name) => services.delete(name),
    list: async () => ({
      jobs: await Workspace.names(config, 'jobs'),
      services: await Workspace.names(config, 'services'),
    }),
    close: () => undefined,
  };
}
