// Loaded into a real worker with --require. It holds an activity at a breakpoint (see moments.ts),
// so that a fault can land between two steps that are a millisecond apart. It changes no result.
const { AsyncLocalStorage } = require('node:async_hooks');

const armed = new Map();
const held = [];
const running = new AsyncLocalStorage();
const wrapped = new Set();
let dependencies;

async function holdIfDue({ before, after }) {
  const { activity, request } = running.getStore() ?? {};
  const id = request?.submission_id ?? `promotion-${request?.number}`;
  const point = armed.get(id);
  if (!point || point.activity !== activity) return;
  if (point.before !== before || point.after !== after) return;
  if (Object.entries(point.request ?? {}).some(([key, value]) => request[key] !== value)) return;
  armed.delete(id);
  const context = require('@temporalio/activity').Context.current();
  // At its end, the activity's own heartbeats have stopped.
  const beat = () => context.info.isLocal || context.heartbeat(context.info.heartbeatDetails);
  const beating = setInterval(beat, 1000);
  process.send({ held: id });
  await new Promise((resolve) => held.push(resolve));
  clearInterval(beating);
}

function wrap(call) {
  if (!call || wrapped.has(call)) return;
  wrapped.add(call);
  const names = call.split('.');
  const method = names.pop();
  const owner = names.reduce((outer, name) => outer[name], dependencies);
  const original = owner[method].bind(owner);
  owner[method] = async (...args) => {
    await holdIfDue({ before: call });
    const result = await original(...args);
    await holdIfDue({ after: call });
    return result;
  };
}

// The worker's threads load this too.
if (process.send) {
  const activities = require('../../dist/activities');
  const { createActivities } = activities;
  activities.createActivities = (given) => {
    dependencies = given;
    const entries = Object.entries(createActivities(given)).map(([activity, run]) => [
      activity,
      (request, call) =>
        running.run({ activity, request }, async () => {
          const result = await run(request, call);
          await holdIfDue({});
          return result;
        }),
    ]);
    return Object.fromEntries(entries);
  };
  process.on('message', ({ id, breakpoint }) => {
    if (breakpoint) {
      wrap(breakpoint.before ?? breakpoint.after);
      armed.set(id, breakpoint);
    } else {
      armed.clear();
      for (const letGo of held.splice(0)) letGo();
    }
  });
  process.on('disconnect', () => process.exit(1));
}
