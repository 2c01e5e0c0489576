// Paths, arrays and structures, with many explicit frees.  The newest hundred must survive.
struct Shape {
  int number;
  path outline;
}

Shape[] shapes = new Shape[100];

for (int n = 0; n < 6000; ++n) {
  guide outline;
  for (int corner = 0; corner < 30; ++corner)
    outline = outline .. (n + 1) * dir(12 * corner);
  Shape shape = new Shape;
  shape.number = n;
  shape.outline = rotate(n) * (path)(outline .. cycle);
  shapes[n % 100] = shape;
}

int numbers = 0, corners = 0;
for (Shape shape : shapes) {
  numbers += shape.number;
  for (int corner = 0; corner < length(shape.outline); ++corner)
    if (round(abs(point(shape.outline, corner))) == shape.number + 1)
      ++corners;
}
write(numbers);
write(corners);
