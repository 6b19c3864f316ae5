// What the workflows decide, on one real Temporal server. The activities that would touch a hub,
// a store or an engine are fakes.
import { describeGates } from './decisions/gates';
import { describePromotions } from './decisions/promotions';
import { describeQuality } from './decisions/quality';
import { describeQueueing } from './decisions/queueing';
import { describeRounds } from './decisions/rounds';
import { describeStages } from './decisions/stages';
import { describeSteering } from './decisions/steering';
import { shareTemporal } from './decisions/world';

shareTemporal();
describeStages();
describeQueueing();
describeSteering();
describeGates();
describeQuality();
describeRounds();
describePromotions();
