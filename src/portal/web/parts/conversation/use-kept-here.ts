import { useKept } from '../../use-kept';

/** `useKept` for a part that several pages have. Each page has its own value. */
export const useKeptHere: typeof useKept = (name, initial) =>
  useKept(`${location.pathname.replace(/\/$/, '')}/${name}`, initial);
