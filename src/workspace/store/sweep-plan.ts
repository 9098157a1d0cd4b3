/** A pack, as far as pruning needs to know it. */
export interface PackUse {
  bytes: number;
  /** Of the contents that are needed, and that no other pack serves. */
  liveBytes: number;
  isRetired: boolean;
}

const smallBytes = 1024 * 1024;
/** Every thread reads the index of every pack, so small ones are merged once there are more than this. */
const mostSmall = 64;
const mostBytesAtOnce = 256 * 1024 * 1024;

/**
 * The packs that are to go, in groups whose live contents move to one new pack. The wholly dead come first, because
 * removing them needs no room. What stays is at least half alive.
 */
export function planSweep<Use extends PackUse>(packs: Use[]): Use[][] {
  const dead = packs.filter(({ liveBytes }) => liveBytes === 0);
  const alive = packs.filter(({ liveBytes }) => liveBytes > 0);
  const isCrowded = alive.filter(({ bytes }) => bytes < smallBytes).length > mostSmall;
  const isWasteful = ({ bytes, liveBytes }: Use) => liveBytes < bytes / 2 && bytes - liveBytes > 4096;
  const moving = alive
    .filter((pack) => pack.isRetired || isWasteful(pack) || (isCrowded && pack.bytes < smallBytes))
    .sort((left, right) => left.liveBytes - right.liveBytes);
  const groups: Use[][] = dead.length > 0 ? [dead] : [];
  let room = 0;
  for (const pack of moving) {
    if (pack.liveBytes > room) {
      groups.push([]);
      room = mostBytesAtOnce;
    }
    groups.at(-1)?.push(pack);
    room -= pack.liveBytes;
  }
  return groups;
}
