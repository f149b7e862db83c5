<annotation>
  <filename>b.png</filename>
  <size><width>256</width><height>128</height></size>
  <object>
    <name>road sign</name>
    <bndbox><xmin>39</xmin><ymin>9</ymin><xmax>78</xmax><ymax>47</ymax></bndbox>
  </object>
  <object>
    <name>road sign</name>
    <bndbox><xmin>104</xmin><ymin>12</ymin><xmax>129</xmax><ymax>36</ymax></bndbox>
  </object>
  <object>
    <name>road sign</name>
    <bndbox><xmin>61</xmin><ymin>32</ymin><xmax>89</xmax><ymax>56</ymax></bndbox>
  </object>
</annotation>
