import type { Aliases } from '../aliases';
import { segment, type Requests } from './requests';

/** The key's developer is the author of every change. */
export function remoteAliases(requests: Requests): Aliases {
  const pathOf = (name: string): string => `/aliases/${segment(name)}`;
  const post = async <T>(name: string, rest: string, body: object): Promise<T> =>
    requests.json({ method: 'POST', path: pathOf(name) + rest, body });
  return {
    list: () => requests.json({ path: '/aliases' }),
    get: async (name) => requests.json({ path: pathOf(name) }),
    history: async (name) => requests.json({ path: `${pathOf(name)}/history` }),
    set: (name, target, { reason } = {}) => post(name, '', { target, reason }),
    rollback: (name, { reason } = {}) => post(name, '/rollback', { reason }),
    remove: async (name, { reason } = {}) =>
      requests.json({ method: 'DELETE', path: pathOf(name), query: { reason } }),
    promote: (name, candidate, options) =>
      post(name, '/promotion', { ...options, candidate, ordered_by: undefined }),
    steer: async (name, command, { reason } = {}) =>
      post(name, `/promotion/${segment(command)}`, { reason }),
  };
}
