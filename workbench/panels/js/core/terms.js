// One line on each term that a panel may show. Controls carry theirs as a tooltip, and every panel
// ends with a folded list of those that it shows, which a finger or a keyboard can open too.

import { h } from "./dom.js";

/** @type {Record<string, string>} */
const TERMS = {
  Scores: "The samples' positions along the axes of a model.",
  PC: "Principal component: a direction in which the samples vary. The percentage is its share of the variance.",
  Loadings: "How much each feature counts in an axis.",
  Profiles: "The measured values of the selected samples.",
  Fade: "Samples with large errors are drawn fainter, so that the reliable ones stand out.",
  faded: "Drawn fainter, because the error is large beside the spread of the samples.",
  "too uncertain to show": "Faded away completely. Turn the fading off to see these samples.",
  undetermined: "Too few of the sample's values are known to place it.",
  "out of view": "Beyond the frame. Zoom out, or turn the fading off.",
  "cut-off": "Samples left of the filled handle are solid. Those right of the open handle are not drawn.",
  Quality: "Q, the one number that measures a sample's error. Larger is worse.",
  "Max. eigenvalue": "The error variance in the direction where it is largest.",
  Trace: "The sum of the error variances along the axes.",
  "Ellipsoid volume": "The size of the error ellipse.",
  "Max. variance": "The largest of the error variances along the axes.",
  Transform: "The scale on which Q is laid out, such as its logarithm.",
  Mapping: "The shape of the curve from solid to not drawn.",
  τ: "Transparency: 0 for a solid point, 1 for one that is not drawn.",
  Opacity: "How solid a reliable point is. Lower it to see into a crowd.",
  "Error ellipses": "Where a sample's true position lies, with 95% confidence. Up to five selected samples get one.",
  "Sample names": "Names the selected samples, or else all, as far as there is room.",
  "Class ellipses": "Where 95% of new samples of each colour should fall. A class needs five samples.",
  "Hotelling's ellipse": "Where 95% of new samples should fall, if all are from one normal population.",
  "Held-out positions": "Each sample is placed by a fit made without it (cross-validation). False groups fall apart.",
  "Cliff's delta": "1 if every selected sample is higher than all the others, −1 if lower, 0 if there is no difference.",
  Lasso: "Drag around points to select them. With a finger, start sideways.",
  Nearest: "Click to select the points nearest to the pointer.",
  "p =": "How often data with no such structure would give a result as strong. Below 0.05 is evidence.",
  Variance: "The share of the total variance on these axes.",
  Kurtosis: "8 for a Gaussian cloud in a plane, 3 on a line; lower for clusters, higher for outliers.",
  Negentropy: "How far a signal is from Gaussian. A pure source is further than a mixture.",
  "Fisher ratio": "The spread between the coloured classes over the spread within them, among the points drawn.",
  "Turn to match the first": "Rotates or mirrors each view, so that only real differences are left.",
  γ: "The ridge penalty. A small γ can fit noise; a large γ gives nearly the view of PCA.",
  "Local optima": "How many different views the search ended in.",
  "Procrustes distance": "How much two views differ after the best rotation. 0 means that they are the same.",
  sd: "Standard deviation: the size of a value's measurement error.",
  "Error correlation": "Whether the errors of two features go up and down together (1), or are independent (0).",
  MLPCA: "Maximum likelihood PCA: PCA in which precise values count more.",
  "χ²": "The sum of the squared residuals, each divided by its error variance.",
  Residuals: "What the model leaves unexplained: the differences between its values and the measured ones.",
  RMSECV: "The typical error of a prediction for a sample that was left out of the fit.",
  RMSEC: "The typical error for the samples that the model was fitted to. It is too hopeful.",
  RMSEP: "The typical error of a prediction for new samples.",
  "R²": "The share of the variance that the predictions explain.",
  VIP: "Variable importance in projection. Features above 1 count more than the average.",
  "T² and Q": "A sample's distance from the centre within the model (T²), and its distance from the model (Q).",
  "Confusion matrix": "How many samples of each true class were given each predicted class.",
  "Coomans plot": "Each sample's distance from two class models.",
};

/** @param {string} term */
export function meaningOf(term) {
  return Object.hasOwn(TERMS, term) ? TERMS[term] : undefined;
}

/** @param {HTMLElement} root */
export function glossary(root) {
  const list = h("dl");
  const ontoggle = () => {
    list.replaceChildren();
    const names = [...root.querySelectorAll("[aria-label]")].filter((el) => el.checkVisibility()).map((el) => el.ariaLabel);
    const words = `${root.innerText} ${names.join(" ")}`;
    for (const [term, meaning] of Object.entries(TERMS)) {
      const whole = new RegExp(`(?<![\\p{L}])${term}(?![\\p{L}])`, "iu");
      if (el.open && whole.test(words)) list.append(h("dt", {}, term), h("dd", {}, meaning));
    }
  };
  const el = h("details", { class: "wb-terms", ontoggle }, h("summary", {}, "What the words mean"), list);
  return el;
}
