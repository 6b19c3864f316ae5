import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { renderChart } from '../support/helm';
import { alerts, ALERTS_FILE, dashboard, promtool } from '../support/monitoring';
import { scratchFolder } from '../support/scratch';

const RULE_TESTS = path.join(__dirname, 'alerts.test.yaml');
const ofKind = (objects, kind: string) => objects.filter((object) => object.kind === kind);

test('promtool accepts the alerts, and each fires when it should', async () => {
  await promtool(['check', 'rules', ALERTS_FILE]);
  await promtool(['test', 'rules', RULE_TESTS]);
  const tested = parse(fs.readFileSync(RULE_TESTS, 'utf8')).tests.flatMap((one) =>
    one.alert_rule_test.map(({ alertname }) => alertname),
  );
  const names = alerts.groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
  expect(new Set(tested)).toEqual(new Set(names));
});

test("promtool accepts each of the dashboard's queries", async () => {
  const rules = dashboard.panels
    .flatMap(({ targets }) => targets)
    .map(({ expr }, at) => ({ record: `q${at}`, expr: expr.replaceAll('$__rate_interval', '5m') }));
  const file = path.join(scratchFolder(), 'queries.yaml');
  fs.writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  expect(await promtool(['check', 'rules', file])).toContain(`${rules.length} rules found`);
});

test('by default, annotations lead Prometheus to the metrics port of every pod', async () => {
  const objects = await renderChart('team');
  for (const { spec } of ofKind(objects, 'Deployment')) {
    const { containerPort } = spec.template.spec.containers[0].ports.at(-1);
    expect(spec.template.metadata.annotations['prometheus.io/port']).toBe(`${containerPort}`);
  }
  expect(ofKind(objects, 'Service')[0].spec.ports).toMatchObject([{ targetPort: 'http' }]);
  expect(JSON.stringify(objects)).not.toMatch(/monitoring\.coreos|grafana/);
});

test('if asked, the chart monitors both roles, and ships the alerts and the dashboard whole', async () => {
  const on = { enabled: true, labels: { release: 'prometheus' } };
  const objects = await renderChart('team', {
    metrics: { podMonitor: on, alerts: on, dashboard: on },
  });
  for (const { metadata, spec } of ofKind(objects, 'Deployment')) {
    const monitor = ofKind(objects, 'PodMonitor').find(
      (one) => one.metadata.name === metadata.name,
    );
    expect(spec.template.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(spec.template.metadata.annotations['prometheus.io/scrape']).toBeUndefined();
    const { name } = spec.template.spec.containers[0].ports.at(-1);
    expect(monitor.spec.podMetricsEndpoints).toMatchObject([{ port: name }]);
  }
  expect(ofKind(objects, 'PrometheusRule')).toMatchObject([
    { metadata: { labels: on.labels }, spec: alerts },
  ]);
  const { data } = ofKind(objects, 'ConfigMap').find(
    (one) => one.metadata.labels.grafana_dashboard,
  );
  expect(JSON.parse(data['paddock.json'])).toEqual(dashboard);
});
