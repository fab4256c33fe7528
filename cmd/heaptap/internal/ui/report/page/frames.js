/**
 * A node of a flame graph.
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} value with all that is below it
 * @property {Frame[]} children
 * @property {string} [keywords] more text for a search to find
 * @property {boolean} [estimate]
 * @property {boolean} [suspect]
 * @property {string} [id] set by FrameTree, like the parent
 * @property {Frame} [parent]
 */

/** Ends the id of a group of small frames, which is otherwise that of the largest among them. */
const groupMark = "-";

/** Finds the frames of a tree. A frame's id comes from the names above it, so it outlasts an update. */
class FrameTree {
  /** @type {Map<string, Frame>} */
  #byId = new Map();

  /** @param {Frame} root */
  constructor(root) {
    this.root = root;
    this.#index(root, 0x811c9dc5);
    /** Largest first. */
    this.frames = [...this.#byId.values()].sort((a, b) => b.value - a.value);
  }

  /**
   * @param {Frame} frame
   * @param {number} hash FNV-1a of the names above it
   */
  #index(frame, hash) {
    for (let i = 0; i < frame.name.length; i++) hash = Math.imul(hash ^ frame.name.charCodeAt(i), 0x01000193);
    while (this.#byId.has((frame.id = (hash >>> 0).toString(36)))) hash++;
    this.#byId.set(frame.id, frame);
    for (const child of frame.children.sort((a, b) => b.value - a.value)) {
      child.parent = frame;
      this.#index(child, hash);
    }
  }

  /**
   * The frame or group with an id, or else the root.
   * @param {string} id
   */
  find(id) {
    if (!id.endsWith(groupMark)) return this.#byId.get(id) ?? this.root;
    const largest = this.#byId.get(id.slice(0, -groupMark.length));
    const siblings = largest?.parent?.children;
    return siblings ? groupOf(siblings.slice(siblings.indexOf(largest))) : this.root;
  }
}

/**
 * One frame that stands for siblings that are too narrow to draw.
 * @param {Frame[]} frames largest first
 * @returns {Frame}
 */
function groupOf(frames) {
  return {
    id: frames[0].id + groupMark,
    name: "smaller frames",
    value: frames.reduce((sum, frame) => sum + frame.value, 0),
    estimate: frames.some((frame) => frame.estimate),
    parent: frames[0].parent,
    children: frames,
  };
}

/** @param {Frame} frame */
function isGroup(frame) {
  return Boolean(frame.id?.endsWith(groupMark));
}

/**
 * The frames from the root down to this one.
 * @param {Frame} frame
 * @returns {Frame[]}
 */
function pathTo(frame) {
  return frame.parent ? [...pathTo(frame.parent), frame] : [frame];
}

/**
 * Some frames, and all those above them.
 * @param {Frame[]} frames
 */
function withAncestors(frames) {
  /** @type {Set<Frame>} */
  const all = new Set();
  for (const frame of frames) {
    for (let /** @type {Frame | undefined} */ above = frame; above && !all.has(above); above = above.parent) all.add(above);
  }
  return all;
}
