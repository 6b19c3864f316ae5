import { createHmac, randomBytes } from 'node:crypto';
import path from 'node:path';
// The published declarations keep only those of a file's imports that are used, or are bare.
import './arena/aliases/queries';
import './arena/queries/tables';
import './capacity/tables';
import './submission/queries/tables';
import { Promotions } from './arena/aliases/promotions';
import { Aliases } from './arena/aliases/queries';
import { Battles } from './arena/queries/battles';
import { FeedbackItems } from './arena/queries/feedback';
import { Texts } from './arena/queries/texts';
import { Uses } from './arena/queries/uses';
import { Votes } from './arena/queries/votes';
import { Evaluations } from './assessments/family-friendly/evaluations';
import type { ReplyQuery } from './assessments/replies';
import { Deaths } from './capacity/deaths';
import { Queue } from './capacity/queue';
import { MeasuredServices } from './capacity/measured-services';
import { Reservations } from './capacity/reservations';
import { Residencies } from './capacity/residencies';
import { Resources } from './capacity/resources';
import type { Config } from './config';
import { Credentials } from './platform/access/credentials';
import { HubTokens } from './platform/access/hub-tokens';
import { claimForHome } from './platform/database/home';
import { openSqlite } from './platform/database/sqlite';
import { purgeSqlite } from './platform/database/sqlite-purge';
import { firstValue, type Connection } from './platform/database/tables';
import type { Recipe } from './quantizer/model';
import { GateRuns } from './submission/gates/runs';
import { Changes } from './submission/queries/changes';
import { Counts } from './submission/queries/counts';
import { findLabels } from './submission/queries/labels';
import { Log } from './submission/queries/log';
import { QualityRuns } from './submission/queries/quality';
import { Records, listSuspects } from './submission/queries/records';
import { Submissions } from './submission/queries/submissions';

/** The record of everything. Reads come from here, never from Temporal. */
export type Registry = Awaited<ReturnType<typeof openRegistry>>;

/** Creates the registry or brings it up to date, as needed. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- it defines Registry
export async function openRegistry(config: Config) {
  const { db, close } = await connect(config);
  const secret = await firstValue(db, 'service_secret', randomBytes(32).toString('hex'));
  const queue = new Queue(db, config);
  const serviceKey = (service: string): string =>
    createHmac('sha256', secret).update(service).digest('hex');
  return {
    /** Tells this installation's workers and objects from another's. */
    installation: await firstValue(db, 'id', randomBytes(4).toString('hex')),
    submissions: new Submissions(db),
    records: new Records(db),
    log: new Log(db),
    changes: new Changes(db),
    artifacts: new Resources<Recipe>(db, 'artifact'),
    services: new MeasuredServices(db, serviceKey),
    deaths: new Deaths(db),
    residencies: new Residencies(db),
    reservations: new Reservations(db, queue),
    queue,
    quality: new QualityRuns(db),
    evaluations: new Evaluations(db),
    gates: new GateRuns(db),
    aliases: new Aliases(db),
    promotions: new Promotions(db),
    battles: new Battles(db),
    votes: new Votes(db),
    feedback: new FeedbackItems(db),
    texts: new Texts(db, config.PADDOCK_DATABASE_URL === undefined ? purgeSqlite : undefined),
    counts: new Counts(db),
    uses: new Uses(db),
    keys: new Credentials(db),
    hubTokens: new HubTokens(db, config),
    replies: async (id: string, query: ReplyQuery) =>
      (await import('./assessments/replies.js')).readReplies(db, id, query),
    labels: (part?: string) => findLabels(db, part),
    suspects: (failedBefore: number) => listSuspects(db, failedBefore),
    /** The key that a service requires of callers, so that a reused port never reaches another model. */
    serviceKey,
    /** Refuses if the runtime or store is local, and a worker of another PADDOCK_HOME came first. */
    claimForHome: () => claimForHome(db, config),
    close,
  };
}

async function connect(config: Config): Promise<Connection> {
  const url = config.PADDOCK_DATABASE_URL;
  if (url !== undefined) return (await import('./platform/database/postgres.js')).openPostgres(url);
  return openSqlite(path.join(config.PADDOCK_HOME, 'registry.sqlite'));
}
