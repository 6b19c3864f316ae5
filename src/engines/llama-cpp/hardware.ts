import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Config } from '../../config';
import { findProgram } from '../../platform/programs';
import { type Hardware, hostBytes } from '../hardware';
import { chooseBuilds, lookAtMachine } from './builds';
import {
  chooseDevices,
  defaultBudget,
  describeDevices,
  type Device,
  type Offload,
  parseDevices,
  usableBytes,
} from './devices';
import { instructionsUnusedBy } from './instructions';
import { LLAMA_SERVER } from './program';

interface Listing {
  devices: Device[];
  failure?: string;
}

/** Metal compiles its kernels when it first starts. */
const LISTING_SECONDS = 60;

/** The oldest build that was measured to trim its checkpoints. Build 9222 does not. */
const TRIMMING_BUILD = 11_669;

const listings = new Map<string, Promise<Listing>>();
const buildNumbers = new Map<string, Promise<number>>();

/** Installs nothing. A device that PADDOCK_DEVICE names, and that is not there, is a Refusal. */
export async function findHardware(config: Config): Promise<Hardware & { offload: Offload }> {
  const { devices, doubt } = await servingDevices(config);
  const host = hostBytes();
  const spills =
    devices.length > 0 && (config.PADDOCK_MEMORY_GB ?? 0) > defaultBudget(devices, host) / 1e9;
  return {
    description: describeDevices(devices) + (spills ? ', then the CPU' : ''),
    accelerators: devices.length,
    isDiscrete: devices.length > 0 && devices.every(({ kind }) => kind === 'discrete'),
    trimsCheckpoints: (await findBuildNumber(config)) >= TRIMMING_BUILD,
    budgetBytes: devices.length > 0 ? defaultBudget(devices, host) : undefined,
    offload: {
      devices: devices.map((device) => ({ name: device.name, bytes: usableBytes(device, host) })),
      spills,
    },
    doubt,
    unusedInstructions: devices.length > 0 ? undefined : await findUnusedInstructions(config),
  };
}

async function findUnusedInstructions(config: Config): Promise<string | undefined> {
  const server = await findProgram(LLAMA_SERVER, config);
  return server && instructionsUnusedBy(server);
}

/** 0 where none is installed, or it does not say, as conda-forge's does not. */
async function findBuildNumber(config: Config): Promise<number> {
  const server = await findProgram(LLAMA_SERVER, config);
  if (!server) return 0;
  const number =
    buildNumbers.get(server) ??
    promisify(execFile)(server, ['--version'], { timeout: LISTING_SECONDS * 1000 }).then(
      ({ stdout, stderr }) => Number(/\(build (\d+)/.exec(stdout + stderr)?.[1] ?? 0),
      () => 0,
    );
  buildNumbers.set(server, number);
  return number;
}

async function servingDevices(config: Config): Promise<{ devices: Device[]; doubt?: string }> {
  const wanted = config.PADDOCK_DEVICE;
  if (wanted.includes('cpu')) return { devices: [] };
  const isExpected = chooseBuilds(lookAtMachine(), wanted)[0] !== 'plain';
  const server = await findProgram(LLAMA_SERVER, config);
  if (!server) {
    const doubt = 'llama-server is not installed yet, so the GPU has not been looked at';
    return { devices: [], ...(isExpected && { doubt }) };
  }
  const { devices: listed, failure } = await listDevices(server);
  const devices = chooseDevices(listed, wanted);
  if (devices.length > 0) return { devices };
  if (failure) return { devices, doubt: `${server} could not list its devices: ${failure}` };
  if (listed.length > 0) {
    return { devices, doubt: `${describeDevices(listed)} would be too small or too slow` };
  }
  const doubt = `this machine seems to have a GPU, but ${server} lists none`;
  return { devices, ...(isExpected && { doubt }) };
}

/** Cached for the life of the process, so that the budget and the services see the same devices. */
function listDevices(server: string): Promise<Listing> {
  const listing =
    listings.get(server) ??
    promisify(execFile)(server, ['--list-devices'], { timeout: LISTING_SECONDS * 1000 }).then(
      ({ stdout, stderr }) => ({ devices: parseDevices(`${stderr}\n${stdout}`) }),
      ({ stderr = '', signal, code }: { stderr?: string; signal?: string; code?: unknown }) => ({
        devices: [],
        failure: stderr.trim().split('\n').at(-1) || `it ended with ${signal ?? String(code)}`,
      }),
    );
  listings.set(server, listing);
  return listing;
}
