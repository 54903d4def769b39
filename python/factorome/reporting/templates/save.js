
// Saving figures and tables. Each is whole in the page, so nothing is built from what is in view.

const PNG_SCALE = 300 / 96; // 300 dots per inch

function svgText(button) {
  return new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
}

const makers = {
  svg: (button) => new Blob([svgText(button)], { type: "image/svg+xml" }),

  async png(button) {
    const image = new Image();
    image.src = `data:image/svg+xml,${encodeURIComponent(svgText(button))}`;
    await image.decode();
    const canvas = document.createElement("canvas");
    canvas.width = Math.round(image.width * PNG_SCALE);
    canvas.height = Math.round(image.height * PNG_SCALE);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
  },

  csv(button) {
    const packed = Uint8Array.from(atob(button.dataset.csv), (letter) => letter.charCodeAt(0));
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream, { headers: { "Content-Type": "text/csv" } }).blob();
  },
};

async function save(button) {
  const format = button.dataset.save;
  const name = button.closest("[data-file]").dataset.file.replace(/[^\p{L}\p{N}]+/gu, "_");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await makers[format](button));
  link.download = `${name}.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-save]")) save(target);
});
