import type Database from 'better-sqlite3';
import { pluginPlaces } from '../plugins/places.js';
import { removeTree, syncPath } from '../storage/durable.js';

export function dropScanData(state: string): void {
  removeTree(pluginPlaces(state).scans);
}

/** Drops every entry with its inbox item and job file, and all plugin storage. The caller holds the daemon's lock. */
export function dropEntriesAndPluginStorage(ledger: Database.Database, state: string): void {
  ledger.transaction(() =>
    ledger.exec(`
      DELETE FROM queue_entries;
      DELETE FROM queue_counts;
      DELETE FROM queue_report_schemas;
      UPDATE inbox SET state = 'resolved', resolved_at = unixepoch() * 1000
      WHERE source_key GLOB 'entry:*' AND state <> 'resolved';
    `),
  )();
  dropQueueAndPluginFiles(state);
}

/** The files alone, for when the whole ledger is set aside. Plugins stay enabled. */
export function dropQueueAndPluginFiles(state: string): void {
  const { jobFiles, storage } = pluginPlaces(state);
  removeTree(jobFiles);
  removeTree(storage);
  syncPath(state);
}
