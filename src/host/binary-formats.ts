/** What a program or library says of itself. Read here because `ldd` and `otool` know only their own platform. */
export interface Binary {
  os: 'linux' | 'darwin';
  arch: string;
  /** The dynamic loader and the shared libraries that it needs. */
  libraries: string[];
}

const elf = { magic: 0x7f454c46, load: 1, dynamic: 2, interpreter: 3, needed: 1n, strings: 5n };
const elfMachines: Record<number, string> = { 21: 'ppc64', 62: 'x64', 183: 'arm64', 243: 'riscv64' };
const machO = { magic: 0xcffaedfe, universalMagic: 0xcafebabe, headerBytes: 32 };
const machOProcessors: Record<number, string> = { 16777223: 'x64', 16777228: 'arm64' };
/** LC_LOAD_DYLIB, LC_LOAD_WEAK_DYLIB and LC_REEXPORT_DYLIB. */
const machOLibraryCommands = [0xc, 0x80000018, 0x8000001f];

/** One for each architecture in a 64-bit little-endian ELF or Mach-O file, and none for any other file. */
export function readBinaries(bytes: Buffer): Binary[] {
  try {
    const magic = bytes.readUInt32BE(0);
    if (magic === elf.magic) {
      return bytes[4] === 2 && bytes[5] === 1 ? [readElf(bytes)] : [];
    }
    if (magic === machO.universalMagic) {
      const offsets = entries(8, bytes.readUInt32BE(4), 20).map((entry) => bytes.readUInt32BE(entry + 8));
      return offsets.filter((at) => bytes.readUInt32BE(at) === machO.magic).map((at) => readMachO(bytes.subarray(at)));
    }
    return magic === machO.magic ? [readMachO(bytes)] : [];
  } catch (error) {
    if (error instanceof RangeError) {
      return [];
    }
    throw error;
  }
}

function readElf(bytes: Buffer): Binary {
  const word = (at: number) => Number(bytes.readBigUInt64LE(at));
  const segments = entries(word(32), bytes.readUInt16LE(56), bytes.readUInt16LE(54)).map((at) => ({
    type: bytes.readUInt32LE(at),
    offset: word(at + 8),
    address: word(at + 16),
    size: word(at + 32),
  }));
  const ofType = (type: number) => segments.filter((segment) => segment.type === type);
  const tags = ofType(elf.dynamic).flatMap(({ offset, size }) => entries(offset, size / 16, 16));
  const valuesOf = (tag: bigint) => tags.filter((at) => bytes.readBigUInt64LE(at) === tag).map((at) => word(at + 8));
  const [strings = 0] = valuesOf(elf.strings);
  const holder = ofType(elf.load).find(({ address, size }) => strings >= address && strings < address + size);
  const stringsAt = strings - (holder?.address ?? 0) + (holder?.offset ?? 0);
  const names = [
    ...ofType(elf.interpreter).map(({ offset }) => offset),
    ...valuesOf(elf.needed).map((offset) => stringsAt + offset),
  ];
  const arch = elfMachines[bytes.readUInt16LE(18)] ?? 'unknown';
  return { os: 'linux', arch, libraries: names.map((at) => textAt(bytes, at)) };
}

function readMachO(bytes: Buffer): Binary {
  const libraries: string[] = [];
  let at = machO.headerBytes;
  for (const _command of entries(0, bytes.readUInt32LE(16), 0)) {
    if (machOLibraryCommands.includes(bytes.readUInt32LE(at))) {
      libraries.push(textAt(bytes, at + bytes.readUInt32LE(at + 8)));
    }
    at += bytes.readUInt32LE(at + 4);
  }
  return { os: 'darwin', arch: machOProcessors[bytes.readUInt32LE(4)] ?? 'unknown', libraries };
}

/** The offsets of a table's entries. A damaged file may claim any number of them. */
function entries(start: number, count: number, entryBytes: number): number[] {
  return Array.from({ length: Math.min(count, 4096) }, (_, index) => start + index * entryBytes);
}

function textAt(bytes: Buffer, at: number): string {
  return bytes.toString('utf8', at, bytes.indexOf(0, at));
}
