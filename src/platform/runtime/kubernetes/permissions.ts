import { API_VERSIONS, type Kind } from './kinds';

export interface Permission {
  group: string;
  resource: string;
  verb: string;
}

const WATCH = ['list', 'watch'];
const OWN = ['create', 'get', 'delete'];

/** All that a worker asks of its namespace. The chart's Role grants exactly this. */
export function neededPermissions(kserve: boolean): Permission[] {
  const verbs: Partial<Record<Kind | 'pods/log', string[]>> = {
    jobs: [...OWN, ...WATCH],
    pods: WATCH,
    'pods/log': ['get'],
    events: WATCH,
    secrets: [...OWN, 'update', 'list'],
    ...(kserve
      ? {
          inferenceservices: [...OWN, ...WATCH],
          deployments: WATCH,
          configmaps: [...OWN, 'update'],
        }
      : { deployments: [...OWN, ...WATCH], services: [...OWN, 'list'] }),
  };
  return Object.entries(verbs).flatMap(([resource, list]) => {
    const version = API_VERSIONS[resource.split('/')[0] as Kind];
    const group = version.includes('/') ? version.replace(/\/.*/, '') : '';
    return list.map((verb) => ({ group, resource, verb }));
  });
}
