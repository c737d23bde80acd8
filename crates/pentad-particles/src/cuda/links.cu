// Links by home. A lone rank's name homes, and lie one after the other. Among ranks they name ids, so that they can
// travel: each home has room for LINKS, of which a role of NONE is no link, and a hash table finds an id's home.

constexpr int LINKS = MOST_BONDS + MOST_ANGLES + MOST_EXCLUSIONS;

__device__ __forceinline__ uint4* links_of(const World& w, unsigned home) {
  return w.links + (SPLIT ? size_t(home) * LINKS : w.link_starts[home]);
}

// The table has two cells for each particle that there is room for. A cell holds one more than an id, and a home.
__device__ __forceinline__ size_t first_cell(const World& w, unsigned id) { return 2 * size_t(__umulhi(id * 0x9e3779b1u, w.capacity)); }
__device__ __forceinline__ size_t next_cell(const World& w, size_t cell) { return cell + 1 < 2 * size_t(w.capacity) ? cell + 1 : 0; }

// The home that a link's name stands for, or NONE.
__device__ __forceinline__ unsigned home_of(const World& w, unsigned name) {
  if (!SPLIT) return name;
  for (size_t cell = first_cell(w, name);; cell = next_cell(w, cell)) {
    const uint2 found = w.directory[cell];
    if (found.x == name + 1) return found.y;
    if (found.x == 0) return NONE;
  }
}

// Fills a table of zeros.
extern "C" __global__ void __launch_bounds__(BLOCK) enter_ids(const World w) {
  if (!SPLIT || !LINKS || !is_alive(w, thread_number())) return;
  const Label label = before_sort(w).labels[thread_number()];
  size_t cell = first_cell(w, label.id);
  while (atomicCAS(&w.directory[cell].x, 0u, label.id + 1) != 0) cell = next_cell(w, cell);
  w.directory[cell].y = label.home;
}

// Counts the partners that the rank has no ghost of, once for each link. With `ids`, it lists them too.
extern "C" __global__ void __launch_bounds__(BLOCK) list_lacking(const World w, unsigned* count, unsigned* ids) {
  if (!SPLIT || thread_number() >= w.owned) return;
  const auto look_for = [&](unsigned id) {
    if (home_of(w, id) != NONE) return;
    const unsigned place = atomicAdd(count, 1u);
    if (ids) ids[place] = id;
  };
  for (int k = 0; k < LINKS; k++) {
    const uint4 link = links_of(w, thread_number())[k];
    if (link.x == NONE) break;
    look_for(link.y);
    if (link.z != link.y) look_for(link.z);
  }
}

// Replaces ids with their homes, or with NONE.
extern "C" __global__ void __launch_bounds__(BLOCK) find_homes(const World w, unsigned* ids, unsigned count) {
  if (SPLIT && LINKS && thread_number() < count) ids[thread_number()] = home_of(w, ids[thread_number()]);
}

// The links of some homes, naming homes.
extern "C" __global__ void __launch_bounds__(BLOCK) hand_out_links(const World w, uint4* piece, unsigned first, unsigned count) {
  if (!SPLIT || thread_number() >= count) return;
  for (int k = 0; k < LINKS; k++) {
    uint4 link = links_of(w, first + thread_number())[k];
    if (link.x != NONE) link = {link.x, home_of(w, link.y), home_of(w, link.z), link.w};
    piece[size_t(thread_number()) * LINKS + k] = link;
  }
}

// Turns the names in each particle's links into sorted indices. Roles are as in `Link`.
extern "C" __global__ void __launch_bounds__(BLOCK) resolve_links(const World w) {
  const unsigned i = thread_number();
  if (!w.control->progress.stale || i >= w.count) return;
  const unsigned home = at_step(w, 0).labels[i].home;
  const uint4* links = links_of(w, home);
  const unsigned most = !SPLIT ? w.link_starts[home + 1] - w.link_starts[home] : home < w.owned ? LINKS : 0;
  size_t bonds = 0, angles = 0, exclusions = 0;
  for (unsigned k = 0; k < most; k++) {
    const uint4 link = links[k];
    if (SPLIT && link.x == NONE) break;
    const unsigned role = link.x, near = w.place[home_of(w, link.y)];
    if (role == 0) w.bonds[bonds++ * w.count + i] = {near, link.w};
    else if (role == 3) w.exclusions[exclusions++ * w.count + i] = near;
    else w.angles[angles++ * w.count + i] = {near, w.place[home_of(w, link.z)], link.w, role == 2};
  }
  for (; bonds < MOST_BONDS; bonds++) w.bonds[bonds * w.count + i] = {NONE, 0};
  if (angles < MOST_ANGLES) w.angles[angles * w.count + i] = {NONE, 0, 0, 0};
  if (exclusions < MOST_EXCLUSIONS) w.exclusions[exclusions * w.count + i] = NONE;
}
