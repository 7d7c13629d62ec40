// The slices, in NiiVue. One viewer serves every scan, and is loaded when the first is opened.

const canvas = document.querySelector("canvas");
let viewer = null;
let viewerLoaded = null;
let viewerIdle = Promise.resolve();

async function loadViewer() {
  if (!document.createElement("canvas").getContext("webgl2")) {
    throw new Error("The viewer needs WebGL 2, which this browser lacks or has turned off.");
  }
  await loadScript("niivue.umd.js");
  viewer = new niivue.Niivue({
    dragAndDropEnabled: false,
    isOrientCube: false,
    isNearestInterpolation: true, // Each voxel of the mask shows as it is.
    fontColor: [1, 1, 1, 1],
    crosshairColor: [1, 1, 1, 0.5],
    crosshairWidth: 0.3,
    crosshairGap: 10,
    multiplanarLayout: niivue.MULTIPLANAR_TYPE.AUTO,
    multiplanarShowRender: niivue.SHOW_RENDER.NEVER,
    multiplanarPadPixels: 4,
    logLevel: "error",
    clipPlaneHotKey: "",
    viewModeHotKey: "",
  });
  await viewer.attachToCanvas(canvas);
  canvas.addEventListener("focus", () => canvas.blur()); // NiiVue has keys of its own.
}

async function loadVolumes(page) {
  await (viewerLoaded ??= loadViewer());
  const read = (name) => {
    const bytes = Uint8Array.from(atob(page[name]), (character) => character.charCodeAt(0));
    return niivue.NVImage.loadFromUrl({ url: bytes.buffer, name: `${name}.nii.gz` });
  };
  const [scan, mask] = await Promise.all([read("scan"), read("mask")]);
  [scan.cal_min, scan.cal_max] = [0, 255];
  const channel = (index) => [0, ...report.colours.map((colour) => colour[index])];
  mask.setColormapLabel({ R: channel(0), G: channel(1), B: channel(2), A: [0, 255, 255], I: [0, 1, 2] });
  mask.opacity = maskOpacity();
  viewer.volumes.toReversed().forEach((volume) => viewer.removeVolume(volume));
  viewer.addVolume(scan);
  viewer.addVolume(mask);
  goTo(page.start);
}

// Scans are loaded one at a time, and those that the reviewer has already left are skipped.
function showSlices(scan, page) {
  viewerIdle = viewerIdle
    .then(async () => {
      await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
      if (scan !== opened) return;
      await loadVolumes(page);
      if (scan === opened) canvas.dataset.ready = scan.name;
    })
    .catch(showViewerProblem);
}

function clearSlices() {
  delete canvas.dataset.ready;
  byId("viewer-problem").hidden = true;
}

function showViewerProblem(error) {
  Object.assign(byId("viewer-problem"), { textContent: error.message, hidden: false });
}

// `shares` are of the viewer's three axes.
function goTo(shares) {
  if (!viewer) return;
  viewer.scene.crosshairPos = [...shares];
  viewer.drawScene();
}

function stepSlices(right, forward, up) {
  if (canvas.dataset.ready) viewer.moveCrosshairInVox(right, forward, up);
}

const maskOpacity = () => (byId("scan").classList.contains("unmasked") ? 0 : byId("opacity").valueAsNumber);

function showMask(visible) {
  byId("scan").classList.toggle("unmasked", !visible);
  if (canvas.dataset.ready) viewer.setOpacity(1, maskOpacity());
}
