# Harris's corner strength at each pixel.
- kind: harris_response
