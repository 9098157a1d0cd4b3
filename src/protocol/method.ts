import { limits } from '../base/limits.js';
import * as z from '../base/zod.js';
import { definingVariable } from '../executors/environment.js';

/** Text that can be passed to a process or a system call. */
export const text = z.string().refine((value) => !value.includes('\0'), 'must not contain a NUL character');
export const id = text.min(1).max(limits.keyLength);
export const label = text.trim().min(1).max(limits.keyLength);
export const positive = z.int().min(1);
export const revision = positive;
export const offset = z.int().min(0).default(0);
export const waitMs = z.int().min(0).max(limits.waitMs).default(0);
export const absolutePath = text.max(4096).startsWith('/', 'must be an absolute path');
/** The caller's PATH and locale. Without it, the daemon's. */
export const callerEnvironment = z.record(z.string().regex(definingVariable), text).optional();

/** What every mutation takes besides its own input. None of it is part of the request's identity. */
const delivery = {
  request_id: id.optional(),
  takeover: z.boolean().optional(),
  /** The token from `sessions.acquire`. */
  controller: id.optional(),
  /** The ledger's epoch when the request was written, for a request that may be delivered much later. */
  epoch: id.optional(),
};

export type Delivery = z.output<z.ZodObject<typeof delivery>>;

export interface Method<Params extends z.ZodType = z.ZodType, Result = unknown, Mutates extends boolean = boolean> {
  mutates: Mutates;
  params: Params;
  /** Carries the type only. */
  result?: Result;
}

function method<Params extends z.ZodType, Mutates extends boolean>(mutates: Mutates, params: Params) {
  return { returns: <Result>(): Method<Params, Result, Mutates> => ({ mutates, params }) };
}

/** A method that commits nothing, and so is safe to repeat. */
export function query<Shape extends z.ZodRawShape>(shape: Shape) {
  return method(false, z.strictObject(shape));
}

/** A method whose reply is saved under its request id, in the transaction that makes its change. */
export function mutation<Shape extends z.ZodRawShape>(shape: Shape) {
  return method(true, z.strictObject({ ...shape, ...delivery }));
}

export type ResultOf<M extends Method> = Required<M>['result'];

export interface Page<Item> {
  items: Item[];
  next_offset: number | null;
}

/** Part of a byte stream, in base64. */
export interface Chunk {
  offset: number;
  next_offset: number;
  data: string;
}
