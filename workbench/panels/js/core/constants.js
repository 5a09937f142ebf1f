// The numbers that figures and panels share. They stand in the modules of
// views/, and each panel fills them in from its widget before anything is drawn.

/**
 * @type {Record<
 *   "OPAQUE_ERROR" | "TRANSPARENT_ERROR" | "ALWAYS_OPAQUE_SHARE" | "SIGMOID_STEEPNESS" | "EQUAL" |
 *   "INVISIBLE" | "FAINTEST_FRAMED" | "FRAME_MARGIN" | "FRAME_REACH" | "STRAY_SHARE" |
 *   "MOST_ELLIPSES" | "MOST_STRAYS" | "MOST_SORTED_BARS" | "MOST_NAMES" | "MOST_MARKED" |
 *   "FEWEST_FOR_ELLIPSE" | "UNSELECTED" | "MOST_FISHER_CLASSES", number> & {ROTATION: Pair}}
 */
export const constants = /** @type {any} */ ({});
