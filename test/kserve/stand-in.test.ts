import { podOf } from '../support/cluster/stand-ins/kserve-pod';
import { essenceOf, readRecordings } from './recording';

// `RECORD_PODS=1 npm run test:kserve` records the real pods again.
describe.each(['helm', 'kustomize'] as const)('with KServe installed by %s', (install) => {
  test.each(Object.entries(readRecordings(install)))(
    'the stand-in makes the pod that the real controller made for %s',
    (_, { inferenceService, secret, pod }) => {
      expect(essenceOf(podOf(inferenceService, secret, install))).toEqual(essenceOf(pod));
    },
  );
});
