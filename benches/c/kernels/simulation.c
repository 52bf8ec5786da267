// Grids and particles, as in physics codes and games. Floating point is strict.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

void gravity(float *restrict ax, float *restrict ay, const float *x, const float *y, const float *mass,
             int bodies) {
  for (int i = 0; i < bodies; i++) {
    float sx = 0, sy = 0;
    for (int j = 0; j < bodies; j++) {
      float dx = x[j] - x[i], dy = y[j] - y[i], r2 = dx * dx + dy * dy + 1e-3f;
      float pull = mass[j] / (r2 * sqrtf(r2));
      sx += pull * dx, sy += pull * dy;
    }
    ax[i] = sx, ay[i] = sy;
  }
}

// One Jacobi sweep. Returns the largest change.
double relax_heat(double *next, const double *now, int nx, int ny) {
  double change = 0;
  for (int j = 1; j < ny - 1; j++)
    for (int i = 1; i < nx - 1; i++) {
      int at = j * nx + i;
      next[at] = 0.25 * (now[at - 1] + now[at + 1] + now[at - nx] + now[at + nx]);
      change = fmax(change, fabs(next[at] - now[at]));
    }
  return change;
}

struct particle { float x, y, vx, vy; };

void bounce_particles(struct particle *p, size_t count, float dt, float wall) {
  for (size_t i = 0; i < count; i++) {
    p[i].x += p[i].vx * dt;
    p[i].y += p[i].vy * dt;
    if (fabsf(p[i].x) > wall) p[i].vx = -p[i].vx;
    if (fabsf(p[i].y) > wall) p[i].vy = -p[i].vy;
  }
}

// A matrix in compressed rows, times a vector.
void sparse_product(double *restrict y, const int *row_start, const int *column, const double *value,
                    const double *x, int rows) {
  for (int r = 0; r < rows; r++) {
    double sum = 0;
    for (int k = row_start[r]; k < row_start[r + 1]; k++) sum += value[k] * x[column[k]];
    y[r] = sum;
  }
}

void life_row(uint8_t *next, const uint8_t *up, const uint8_t *row, const uint8_t *down, int width) {
  for (int x = 1; x < width - 1; x++) {
    int neighbours = up[x - 1] + up[x] + up[x + 1] + row[x - 1] + row[x + 1] + down[x - 1] + down[x] +
                     down[x + 1];
    next[x] = neighbours == 3 || (neighbours == 2 && row[x]);
  }
}

void upwind_advect(double *out, const double *q, const double *wind, int cells, double dt_over_dx) {
  for (int i = 1; i < cells - 1; i++) {
    if (wind[i] > 0) out[i] = q[i] - dt_over_dx * wind[i] * (q[i] - q[i - 1]);
    else out[i] = q[i] - dt_over_dx * wind[i] * (q[i + 1] - q[i]);
  }
}
