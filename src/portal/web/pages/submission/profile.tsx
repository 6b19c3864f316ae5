import type { VNode } from 'preact';
import { type Profile, TARGET_LATENCY } from '../../../../assessments/profile/load';
import {
  describeFindings,
  describeMethod,
  profileTable,
} from '../../../../assessments/profile/text';
import { LineChart } from '../../parts/chart';
import { Card, Unfinished } from '../../parts/page';
import { forWeb } from '../../wording';

export function ProfileCard(props: { profile: Profile; throughput: number | null }): VNode {
  const { profile, throughput } = props;
  const { points, state, measured_on, load } = profile;
  const side = (points[0]?.latency_mean ?? 0) > TARGET_LATENCY ? 'above' : 'below';
  const means = points.map((at) => ({
    x: at.throughput,
    y: at.latency_mean,
    label: `×${at.batch_size}`,
  }));
  const tails = points
    .filter(
      (at) => load?.steps.find((step) => step.concurrency === at.batch_size)?.latency?.p90 !== null,
    )
    .map((at) => ({ x: at.throughput, y: at.latency_p90 }));
  const target = load?.target_seconds ?? TARGET_LATENCY;
  const [method, columns] = load ? describeMethod(load) : [];
  return (
    <Card title="Latency against throughput">
      <Unfinished what="Profiling" state={state} cause={profile.cause && forWeb(profile.cause)} />
      {state === 'completed' && load && <p>{forWeb(describeFindings(load).join(' '))}</p>}
      {state === 'completed' && (
        <p class="muted">
          {throughput === null
            ? `Mean latency was ${side} ${TARGET_LATENCY} s at every batch size (×).`
            : `It serves ${throughput} requests a second at a mean latency of ${TARGET_LATENCY} s.`}
          {measured_on === 'live' && ' Measured on the live service.'}
        </p>
      )}
      {points.length > 0 && (
        <LineChart
          title="Latency against throughput, by batch size"
          xLabel="Requests a second"
          yLabel="Latency (s)"
          series={[
            { name: 'Mean', points: means },
            ...(tails.length > 0 ? [{ name: 'p90', points: tails }] : []),
          ]}
          limit={{ y: target, label: `Target, ${target} s` }}
          figures={{ ...profileTable(profile), note: columns }}
        />
      )}
      {method && <p class="hint">{method}</p>}
    </Card>
  );
}
