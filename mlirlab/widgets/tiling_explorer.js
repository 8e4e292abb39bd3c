// The chart's bars are slow to work out, so they are asked for one by one while the user does nothing else.
function mount(view) {
  let isAsking = false;

  async function fillChart() {
    if (isAsking) return;
    isAsking = true;
    while (view.root.querySelector("[data-bars-missing]")) await view.askQuietly("next bar");
    isAsking = false;
  }

  view.onDraw(fillChart);
}
