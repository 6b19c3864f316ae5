import { formatSeconds } from '../../platform/units';
import { isUnderWay } from './messages';
import type { Promotion, Traffic } from './record';

export const TRAFFIC_COLUMNS = ['Requests', 'Errors', 'Median wait', 'Thumbs up', 'Thumbs down'];

export function trafficCells(traffic: Traffic): string[] {
  const { requests, errors, median_seconds, thumbs_up, thumbs_down } = traffic;
  const median = median_seconds === null ? '-' : formatSeconds(median_seconds);
  return [requests, errors, median, thumbs_up, thumbs_down].map(String);
}

export function describePromotion(promotion: Promotion): string {
  const { candidate, alias, state, step, steps, waiting_for } = promotion;
  const why = `by ${promotion.state_ordered_by}: ${promotion.state_reason.replace(/\.$/, '')}`;
  if (state === 'promoted') return `${candidate} was promoted to ${alias} ${why}.`;
  if (!isUnderWay(promotion)) {
    return `The promotion of ${candidate} to ${alias} was ${state.replace('_', ' ')} ${why}.`;
  }
  const share = `${candidate} gets ${steps[step]}% of ${alias}, at step ${step + 1} of ${steps.length}.`;
  if (state === 'paused') return `${share} It was paused ${why}.`;
  return waiting_for ? `${share} It waits for ${waiting_for}.` : share;
}
