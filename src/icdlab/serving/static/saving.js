// Under `icdlab review`: every change goes to the server, one at a time and in the order that they were made.

import { insist } from "./server.js";

export class Outbox {
  constructor(onProgress, onRefusal) {
    Object.assign(this, { onProgress, onRefusal, changes: [] });
  }

  add(item, change) {
    this.changes.push({ item, change });
    this.onProgress();
    if (this.changes.length === 1) this.send();
  }

  async send() {
    while (this.changes.length) {
      const [{ item, change }] = this.changes;
      try {
        await insist("review/save", change);
        this.changes.shift();
      } catch (refusal) {
        this.changes = this.changes.filter((other) => other.item !== item); // they build on the refused one
        this.onRefusal(item, refusal);
      }
      this.onProgress();
    }
  }
}
